name: dusk
description: "Violet and rose after sunset"
dark: true

background: "#181426"
surface: "#211b34"
panel: "#2d2547"
foreground: "#e7e1f7"
muted: "#a79ec6"

primary: "#b9a0ff"
secondary: "#8cc7f7"
accent: "#f79fd2"

success: "#86dbb0"
warning: "#f5cf80"
error: "#ff8d9b"
