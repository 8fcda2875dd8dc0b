"""What rules compute with. Nothing here makes a finding."""
