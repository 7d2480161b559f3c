name: daylight
description: "Light: crisp blue on white"
dark: false

background: "#ffffff"
surface: "#f3f6fa"
panel: "#e3e9f2"
foreground: "#1b2430"
muted: "#556274"

primary: "#0b5cc4"
secondary: "#0d6874"
accent: "#7a3cc0"

success: "#146c30"
warning: "#855600"
error: "#bd2130"
