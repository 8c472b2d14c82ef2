"""Kohonen's phonetic typewriter, on synthesised vowels. Writes typewriter.png.

Audio becomes spectral frames, a map learns them, LVQ tunes its units, and a vote among successive
frames types the letters. The score is on voices and words that training never heard.
"""

from collections import Counter

import numpy as np
from matplotlib.figure import Figure
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter

import neurocomp as nc

RATE, WINDOW, HOP = 13_020, 256, 128
SILENCE = "_"
FORMANTS = {  # in Hz
    "a": (750, 1200, 2550),
    "e": (500, 1850, 2550),
    "i": (290, 2300, 3050),
    "o": (500, 850, 2500),
    "u": (310, 750, 2250),
    "y": (290, 1700, 2150),
}


def speak(word, rng):
    """A new voice says the word. Returns the sound, and the letter at each of its samples."""
    pitch, tract = rng.uniform(90, 200), rng.uniform(0.93, 1.07)
    pieces, letters = [], []
    for letter in SILENCE + word.translate({ord(v): v + SILENCE for v in FORMANTS}):
        n = int(RATE * (rng.uniform(0.06, 0.1) if letter == SILENCE else rng.uniform(0.12, 0.2)))
        sound = np.zeros(n)
        if letter != SILENCE:  # pulses from the glottis ring through three resonators
            cycles = np.cumsum(np.linspace(1.05, 0.95, n) * pitch / RATE)
            sound = np.diff(np.floor(cycles), prepend=0)
            for formant in np.multiply(FORMANTS[letter], tract * rng.normal(1, 0.03, 3)):
                pole = np.exp((2j * np.pi * formant - np.pi * 100) / RATE)
                sound = lfilter([1], np.poly([pole, pole.conjugate()]), sound)
            sound *= rng.uniform(0.5, 1) / sound.std()
        pieces.append(sound + rng.normal(0, 0.03, n))
        letters += [letter] * n
    return np.concatenate(pieces), np.array(letters)


def spectra(sound):
    """Every 128 samples, the log power in 15 bands, centred and of length 1; 0 if it is quiet."""
    frames = sliding_window_view(sound, WINDOW)[::HOP]
    power = np.abs(np.fft.rfft(frames * np.hamming(WINDOW))) ** 2
    band = np.digitize(np.fft.rfftfreq(WINDOW, 1 / RATE), np.linspace(200, 5000, 16)) - 1
    levels = np.log(power @ (band[:, None] == np.arange(15)) + 1e-12)
    levels -= levels.mean(axis=1, keepdims=True)
    levels /= np.linalg.norm(levels, axis=1, keepdims=True) + 1e-12
    return levels * (frames.std(axis=1, keepdims=True) > 0.1)


def transcribe(letters, k=4, among=5):
    """Type a letter when it holds k of the last few frames. Silence parts a doubled letter."""
    typed = [SILENCE]
    for end in range(among, len(letters) + 1):
        ((letter, votes),) = Counter(letters[end - among : end]).most_common(1)
        if votes >= k and letter != typed[-1]:
            typed.append(letter)
    return "".join(typed).replace(SILENCE, "")


def record(n_words, rng):
    """Random words of five vowels, and for each its frames and the letter at their middles."""
    words = ["".join(rng.choice(list(FORMANTS), 5)) for _ in range(n_words)]
    sounds = [speak(word, rng) for word in words]
    frames = [spectra(sound) for sound, _ in sounds]
    letters = [each[WINDOW // 2 : len(each) - WINDOW // 2 + 1 : HOP] for _, each in sounds]
    return words, frames, letters


rng = np.random.default_rng(0)
heard, frames, letters = record(100, rng)
X, y = np.concatenate(frames), np.concatenate(letters)
phoneme_map = nc.SOMClassifier((8, 12)).fit(X, y)
unit_letters = phoneme_map.classes_[phoneme_map.unit_labels_]
tuned = nc.LVQ(rule="lvq3", init=(phoneme_map.weights_, unit_letters), random_state=0).fit(X, y)

tests = [test for test in zip(*record(100, rng), strict=True) if test[0] not in heard]
words, frames, letters = zip(*tests, strict=True)
for name, model in [("map", phoneme_map), ("tuned map", tuned)]:
    right = [transcribe(model.predict(f)) == word for word, f in zip(words, frames, strict=True)]
    score = model.score(np.concatenate(frames), np.concatenate(letters))
    print(f"Frames right by the {name}: {score:.3f}")
    print(f"Words right by the {name}: {np.mean(right):.3f}")

figure = Figure(figsize=(9, 3.2), layout="constrained")
left, right = figure.subplots(1, 2)
left.imshow(frames[0].T, cmap="gray_r", aspect="auto", origin="lower", interpolation="nearest")
title = f"Said: {words[0]}. Typed: {transcribe(tuned.predict(frames[0]))}"
left.set(title=title, xlabel="frame", ylabel="band")
nc.plot.clusters(phoneme_map.som_, phoneme_map.unit_labels_, ax=right)
for text in list(right.texts):
    text.remove()
for place, letter in zip(phoneme_map.lattice_.positions, unit_letters, strict=True):
    right.text(*place, letter, ha="center", va="center")
right.set_title("The phoneme map")
figure.savefig("typewriter.png", dpi=64)
