"""A filter that averages what is still and passes what moves.

Each row of values learns its own noise from second differences, which steady motion does not
raise. A change well above that noise passes at once; a smaller one joins a running mean.
"""

import numpy as np
from numba import njit

_GATE_NOISES = 2.6
_SMALLEST_GAIN = 0.04
_NOISE_GAIN = 0.1


def steady_state(rows: int, columns: int) -> np.ndarray:
    """For each row: its output, its last two inputs, and its noise and gain."""
    return np.zeros((rows, 4, max(columns, 2)))


@njit(cache=True)
def last_gain(state: np.ndarray, row: int) -> float:
    """How much of its last input a row passed."""
    return state[row, 3, 1]


@njit(cache=True)
def steady(
    state: np.ndarray, values: np.ndarray, largest_noise: float, gate_noises: float = _GATE_NOISES
) -> np.ndarray:
    """Filter `values` (rows, columns) and update `state`. A change of `gate_noises` half passes."""
    result = np.empty(values.shape)
    for row in range(len(values)):
        output, last, before, memory = state[row, 0], state[row, 1], state[row, 2], state[row, 3]
        noise, gain = memory[0], memory[1]
        change = jerk = 0.0
        for i, value in enumerate(values[row]):
            change += (value - output[i]) ** 2
            jerk += (value - 2 * last[i] + before[i]) ** 2
        noise += _NOISE_GAIN * (min(np.sqrt(jerk / 6), largest_noise) - noise)
        gate = change**4 / (change**4 + (gate_noises * noise) ** 8 + 1e-300)
        gain = 1.0 if gain == 0 else max(gate, gain / (1 + gain), _SMALLEST_GAIN)
        for i, value in enumerate(values[row]):
            output[i] += gain * (value - output[i])
            result[row, i], before[i], last[i] = output[i], last[i], value
        memory[0], memory[1] = noise, gain
    return result
