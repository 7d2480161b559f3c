name: high-contrast
description: "Bright colours on black; all text has a contrast of 7:1 or more"
dark: true

background: "#000000"
surface: "#0c0c0c"
panel: "#1f1f1f"
foreground: "#ffffff"
muted: "#d2d2d2"

primary: "#5fd7ff"
secondary: "#b8c8ff"
accent: "#ff9cff"

success: "#5fff87"
warning: "#ffff5f"
error: "#ff9292"
