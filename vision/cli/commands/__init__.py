"""One thin module per command. Each defines `command` and imports heavy parts late."""
