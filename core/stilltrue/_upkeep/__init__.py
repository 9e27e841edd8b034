"""What runs beside the conversation: jobs, consolidation, rereading, export and load, health."""
