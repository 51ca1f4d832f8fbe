"""FCVG: matched lines, poses, pins and timing direct the frames between keys."""
