"""A Hamming net reads letters with a fifth of their dots flipped. Writes character_reader.png."""

from string import ascii_uppercase

import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont
from PIL import Image, ImageDraw, ImageFont

import neurocomp as nc

FACE = FontProperties(family="DejaVu Sans Mono", weight="bold")  # it comes with Matplotlib
FONT = ImageFont.truetype(str(findfont(FACE)), 22)


def dots(text):
    """A row of 20 by 14 bits for each letter."""
    glyphs = [Image.new("1", (14, 20)) for _ in text]
    for glyph, letter in zip(glyphs, text, strict=True):
        ImageDraw.Draw(glyph).text((0, 17), letter, 1, FONT, "ls")
    return np.array([np.ravel(glyph) != 0 for glyph in glyphs])


rng = np.random.default_rng(0)
net = nc.HammingNet().fit(dots(ascii_uppercase), list(ascii_uppercase))

clean = np.tile(dots(ascii_uppercase), (100, 1))
damaged = clean ^ (rng.random(clean.shape) < 0.2)
print(f"Letters right: {net.score(damaged, list(ascii_uppercase) * 100):.3f}")
word = damaged[[ascii_uppercase.index(letter) for letter in "COMPETITION"]]
print(f"Read: {''.join(net.predict(word))}")

figure = Figure(figsize=(7, 2.4), layout="constrained")
pictures = {"Shown": word, "Recalled": net.recall(word)}
for axes, (title, rows) in zip(figure.subplots(2), pictures.items(), strict=True):
    axes.imshow(np.hstack(rows.reshape(-1, 20, 14)), cmap="gray_r", interpolation="nearest")
    axes.set(title=title, xticks=[], yticks=[])
figure.savefig("character_reader.png", dpi=70)
