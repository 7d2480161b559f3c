"""How the dashboard, the command line and assistants admit and change watches."""
