name: nord
description: "Cool greys and frost, in the manner of the Nord palette"
dark: true

background: "#292f3a"
surface: "#303745"
panel: "#394253"
foreground: "#e6ebf3"
muted: "#a9b6cb"

primary: "#8dc6d6"
secondary: "#9db9da"
accent: "#cfaed0"

success: "#a9c793"
warning: "#edcf92"
error: "#f29ca2"
