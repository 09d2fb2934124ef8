"""What every package stands on. Nothing here knows about language."""
