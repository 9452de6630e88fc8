"""What a robot may know before it starts: terrain, prior, team and sensors."""
