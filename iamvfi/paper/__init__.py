"""The paper's own networks, under the layer names of the authors' files."""
