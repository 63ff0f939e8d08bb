"""Who is in the class, which work is theirs, and their final scores. It knows no platform."""
