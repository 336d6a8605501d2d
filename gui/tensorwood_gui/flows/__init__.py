"""What the user can ask for: each flow runs core calls as jobs and puts the results into the state."""
