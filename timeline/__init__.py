"""Which frames to make and when; cuts, holds and alpha; reading and writing media."""
