"""The route stage: for a group of trees, from columns to the slot that each row reaches in each."""
