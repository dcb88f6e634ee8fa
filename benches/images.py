"""Shows how the time and the peak memory of whole commands grow with photographs and with small files.

Usage: python images.py DIR BINARY
"""

import argparse
import io
import os
import subprocess
import tarfile
import tempfile
import time
from pathlib import Path

import pyarrow.parquet as pq
from PIL import Image
from sklearn.datasets import load_sample_images

RESIZED = "tensor_resize(tensor_decode_image({}), 224, 224)"


def jpeg(width: int, height: int) -> bytes:
    Image.fromarray(load_sample_images().images[0]).resize((width, height)).save(
        file := io.BytesIO(), "JPEG", quality=90
    )
    return file.getvalue()


def as_files(folder: Path, data: bytes, count: int) -> str:
    """Links to a few files, which spares the disk."""
    for nth in range(count):
        path = folder / "files" / str(nth // 1000) / f"{nth % 1000}.jpg"
        if nth % 1000:
            os.link(path.with_stem("0"), path)
        else:
            path.parent.mkdir(parents=True)
            path.write_bytes(data)
    return f"read_files('{folder}/files')"


def as_tar(folder: Path, data: bytes, count: int) -> str:
    with tarfile.open(folder / "shard.tar", "w") as archive:
        for nth in range(count):
            info = tarfile.TarInfo(f"{nth}.bytes")
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return f"'{folder}/shard.tar'"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("binary")
    args = parser.parse_args()
    fused, whole = RESIZED.format("bytes"), "tensor_resize(tensor_flip(tensor_decode_image(bytes), 0), 224, 224)"
    jobs = {
        "500x375 in a folder": (as_files, jpeg(500, 375), fused, [1500, 15_000]),
        "500x375 in a tar": (as_tar, jpeg(500, 375), fused, [1500, 15_000]),
        "4000x3000": (as_files, jpeg(4000, 3000), fused, [100, 1000]),
        "4000x3000, flipped at full size": (as_files, jpeg(4000, 3000), whole, [100, 1000]),
        "32x32, only decoded": (as_files, jpeg(32, 32), "tensor_decode_image(bytes)", [10_000, 100_000]),
    }
    for name, (store, data, x, counts) in jobs.items():
        for count in counts:
            with tempfile.TemporaryDirectory(dir=args.folder) as scratch:
                folder = Path(scratch)
                script = f"COPY (SELECT {x} AS x FROM {store(folder, data, count)}) TO '{folder}/out.parquet'"
                start = time.perf_counter()
                # GNU time stands between, because a child of this process would inherit its peak.
                subprocess.run(
                    ["/usr/bin/time", "-o", folder / "peak", "-f", "%M", args.binary, "sql", script], check=True
                )
                seconds, peak = time.perf_counter() - start, int((folder / "peak").read_text()) / 1024
                if pq.read_metadata(folder / "out.parquet").num_rows != count:
                    raise SystemExit(f"{name} gives another number of rows")
            print(f"{name} x{count}: {seconds:.2f} s, {peak:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
