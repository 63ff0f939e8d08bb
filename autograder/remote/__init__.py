"""The services that hold students' work and receive feedback: git hosts and Canvas."""
