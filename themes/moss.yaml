name: moss
description: "Deep forest greens"
dark: true

background: "#0f1814"
surface: "#16231c"
panel: "#1f3128"
foreground: "#dcebe0"
muted: "#92ac9b"

primary: "#74d0c0"
secondary: "#a5c9e8"
accent: "#e3c285"

success: "#9bdc78"
warning: "#ecd06c"
error: "#ff9185"
