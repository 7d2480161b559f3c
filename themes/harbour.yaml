name: harbour
description: "The default: sea blue and lantern amber on a night sky"
dark: true

background: "#10161f"
surface: "#172130"
panel: "#202d40"
foreground: "#dce4ef"
muted: "#93a4bb"

primary: "#6cb6f5"
secondary: "#7fd6cf"
accent: "#f2b56b"

success: "#7fd494"
warning: "#f0cd6e"
error: "#ff8a8a"
