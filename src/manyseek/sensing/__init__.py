"""What a robot can see, how sure its detector is, and the records that this leaves."""
