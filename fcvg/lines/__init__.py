"""Line segments, and their matches from key to key."""
