"""What every part may use: errors, text, files and the machine."""
