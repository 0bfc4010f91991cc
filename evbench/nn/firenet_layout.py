"""The constants that FireNet shares with its CPU kernel."""

CHANNELS = 16  # of every map

# The epilogues that follow a convolution, whose sums are s:
RELU = 0  # out = relu(s)
RESIDUAL = 1  # out = relu(s + state)
GATES = 2  # out[0] = sigmoid(s[0]) * state, and out[1] = sigmoid(s[1])
UPDATE = 3  # state moves towards tanh(s) by the fraction that `out` holds
