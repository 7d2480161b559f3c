name: ember
description: "Warm browns and firelight, easy on the eyes at night"
dark: true

background: "#1b1512"
surface: "#251d18"
panel: "#33281f"
foreground: "#efe2d2"
muted: "#b3a08b"

primary: "#f3a55f"
secondary: "#d9bd8a"
accent: "#8fc9c0"

success: "#b0cd74"
warning: "#f5d263"
error: "#ff8b7a"
