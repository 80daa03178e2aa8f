"""Links each frame of a recording to the far frames that sound most like it.

clattn encode talk.flac --model DIR --layer 0 -o talk.npy
python examples/far_links.py talk.npy links.npy
clattn transcribe talk.flac --model DIR --context 2.5 --graph links.npy
"""

import argparse

import numpy as np


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("embeddings")
    parser.add_argument("output")
    parser.add_argument("--links", type=int, default=8, help="for each frame")
    parser.add_argument("--beyond", type=int, default=125, help="frames on each side to leave out")
    args = parser.parse_args()
    x = np.load(args.embeddings).astype(np.float32)
    if len(x) <= 2 * args.beyond + args.links:
        parser.error(f"{len(x)} frames are too few to have {args.links} far ones each")
    x -= x.mean(0)
    x /= np.linalg.norm(x, axis=1, keepdims=True) + 1e-9
    frames, sources = np.arange(len(x)), []
    for rows in np.array_split(frames, len(x) // 256 + 1):
        likeness = np.where(abs(rows[:, None] - frames) > args.beyond, x[rows] @ x.T, -np.inf)
        sources.append(np.argpartition(-likeness, args.links)[:, : args.links].ravel())
    np.save(args.output, np.stack([np.concatenate(sources), frames.repeat(args.links)]))


if __name__ == "__main__":
    main()
