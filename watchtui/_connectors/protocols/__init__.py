"""Running a tool once: over HTTP, in a shell or over ssh."""
