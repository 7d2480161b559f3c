name: paper
description: "Light: ink on warm paper"
dark: false

background: "#fbf8f1"
surface: "#f3eee2"
panel: "#e8e1d0"
foreground: "#2a2823"
muted: "#625d50"

primary: "#1c5c9e"
secondary: "#1a666a"
accent: "#8c3f86"

success: "#23682c"
warning: "#845400"
error: "#b02a24"
