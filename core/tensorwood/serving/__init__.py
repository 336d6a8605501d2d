"""What is behind `Predictor`: tables in memory to feeds, a kept session, and Spark."""
