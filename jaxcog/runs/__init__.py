"""Store runs in their folders, and open them again."""
