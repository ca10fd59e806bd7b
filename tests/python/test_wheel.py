"""The installed wheel needs nothing but a C compiler, by what the linker and the loader really open."""

import importlib.metadata
import math
import os
import re
import shutil
import struct
import subprocess
import sys
import wave
from pathlib import Path

import pytest

import seqc

PACKAGE = Path(seqc.__file__).resolve().parent
BUNDLE = PACKAGE / "seqc.libs"
COMMAND = Path(sys.executable).with_name("seqc")
SOURCE = Path(__file__).parents[2]
# What gcc, binutils and libc6-dev bring.
TOOLCHAIN = re.compile(
    r"(ld-linux.*|S?crt.*|lib(c|c_nonshared|m|m-[.\d]+|mvec|pthread|resolv|gcc|gcc_s|stdc\+\+))\.(o|a|so.*)"
)
# One model that needs every library.
PROGRAM = """
model Heard(sound: series[1], text: pieces[16]) -> kind: label {
  return dense[size(kind)](concat(mean(sound, over: sound), mean(embed[2](text), over: text)))
}
"""

pytestmark = pytest.mark.skipif(not BUNDLE.exists(), reason="needs the wheel, as scripts/test-python has it")


def run(*command, status=0, cwd=None, **variables):
    done = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def loaded(*command, cwd=None):
    """The shared libraries that a command opens."""
    trace = run(*command, cwd=cwd, LD_DEBUG="files").stderr
    return {Path(path).resolve() for path in re.findall(r"calling init: (.+)", trace)}


def beyond_toolchain(paths):
    return {path for path in paths if not TOOLCHAIN.fullmatch(path.name)}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """CSV that names sounds, of which one must be resampled."""
    folder = tmp_path_factory.mktemp("data")
    for rate in 8000, 16000:
        with wave.open(str(folder / f"{rate}.wav"), "wb") as sound:
            sound.setparams((1, 2, rate, 0, "NONE", ""))
            sound.writeframes(struct.pack("<400h", *(int(9000 * math.sin(i / 9)) for i in range(400))))
    (folder / "train.csv").write_text('sound,text,kind\n8000.wav,"low, slow",a\n16000.wav,high,b\n')
    (folder / "heard.seq").write_text(PROGRAM)
    return folder


def test_it_is_typed_and_needs_only_numpy_on_any_python():
    distribution = importlib.metadata.distribution("seqc")
    assert [line.replace('"', "'") for line in distribution.requires] == [
        "numpy",
        "torch>=2.8; extra == 'torch'",
    ]
    assert "\nTag: py3-none-linux_" in distribution.read_text("WHEEL")
    assert (PACKAGE / "py.typed").exists()
    assert not PACKAGE.is_relative_to(SOURCE)
    assert run("seqc", "--version").stdout.split()[-1] == distribution.version


def test_the_command_is_small_and_starts_no_python(tmp_path):
    assert shutil.which("seqc") == str(COMMAND)
    assert COMMAND.stat().st_size < 4096
    (tmp_path / "link").symlink_to(COMMAND)
    assert run(tmp_path / "link", "--version", PYTHONHOME=str(tmp_path)).stdout.startswith("seqc ")
    shutil.copy(COMMAND, tmp_path / "copy")
    assert "cannot find the Python package" in run(tmp_path / "copy", status=127).stderr


@pytest.mark.parametrize("newest", ["lib/python3.10/site-packages", "lib64/python3.14/dist-packages", "."])
def test_the_command_takes_the_package_that_was_installed_last(tmp_path, newest):
    for folder, time in ("lib/python3.12/site-packages", 1), (newest, 2):
        compiler = tmp_path / folder / "seqc/seqc"
        compiler.parent.mkdir(parents=True)
        compiler.write_text(f'#!/bin/sh\necho {folder} "$1"')
        compiler.chmod(0o755)
        os.utime(compiler, (time, time))
    (tmp_path / "bin").mkdir()
    assert run(shutil.copy(COMMAND, tmp_path / "bin"), "a  b").stdout == f"{newest} a  b\n"


def test_all_that_it_holds_is_stripped_and_finds_its_libraries_within_it():
    for binary in [PACKAGE / "seqc", *PACKAGE.glob("*.so"), *BUNDLE.iterdir()]:
        assert not re.search(r"\.symtab|\.debug_", run("readelf", "--sections", binary).stdout), binary
        found = {
            Path(path).resolve() for path in re.findall(r"=> (.+?)(?: \(0x|\n)", run("ldd", binary).stdout)
        }
        assert {path.parent for path in beyond_toolchain(found)} <= {BUNDLE}, binary


def test_it_has_the_notice_of_each_library():
    notices = (PACKAGE / "notices/bundled.txt").read_text()
    for library in BUNDLE.iterdir():
        assert f"\n{library.name.removeprefix('seqc-')}, from the source package " in notices
    assert "GNU LESSER GENERAL PUBLIC LICENSE\n                       Version 2.1" in notices
    assert (PACKAGE / "notices/seqc.txt").read_text() == run("seqc", "--licences").stdout


def test_an_executable_takes_its_libraries_from_the_wheel_or_else_from_the_system(tmp_path, data):
    package = shutil.copytree(PACKAGE, tmp_path / "a copy, to remove", copy_function=os.link)
    compiler = tmp_path / "cc"
    compiler.write_text(f'#!/bin/sh\nexec {shutil.which("cc")} "$@" -Wl,--trace >{tmp_path}/trace')
    compiler.chmod(0o755)
    model = tmp_path / "heard"
    path = f"{tmp_path}:{os.environ['PATH']}"
    run(package / "seqc", "build", data / "heard.seq", "-O0", "-o", model, PATH=path)
    linked = beyond_toolchain(map(Path, (tmp_path / "trace").read_text().splitlines()))
    assert {"libjansson.a", "libsentencepiece.so.0"} <= {file.name for file in linked}
    assert all(file.is_relative_to(tmp_path) for file in linked), linked

    train = (model, "train", "--data", data / "train.csv", "--updates", "2", "--weights")
    bundled = beyond_toolchain(loaded(*train, tmp_path / "here"))
    assert {file.parent for file in bundled} == {package / "seqc.libs"}
    shutil.rmtree(package)
    systems = beyond_toolchain(loaded(*train, tmp_path / "elsewhere"))
    assert not any(file.is_relative_to(PACKAGE) for file in systems)
    for files in bundled, systems:
        names = {file.name.removeprefix("seqc-").split(".")[0] for file in files}
        assert {"libcsv", "libsndfile", "libsoxr", "libsentencepiece"} <= names
    predict = (model, "score", "--data", data / "train.csv", "--weights")
    assert run(*predict, tmp_path / "here").stdout == run(*predict, tmp_path / "elsewhere").stdout != ""


OURS = """
import seqc
model = seqc.Model("heard.seq")
model.train("train.csv", updates=2, quiet=True)
assert len(model.predict("train.csv")) == 2
"""
THEIRS = """
import io, sentencepiece, soundfile
assert soundfile.read("16000.wav")[1] == 16000
pieces = io.BytesIO()
sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(["ab ba"]), model_writer=pieces, vocab_size=6)
assert sentencepiece.SentencePieceProcessor(model_proto=pieces.getvalue()).encode("ab")
"""


@pytest.mark.parametrize("code", [OURS + THEIRS + OURS, THEIRS + OURS + THEIRS], ids=["first", "second"])
def test_its_libraries_and_other_packages_keep_to_their_own(data, code):
    trace = run(sys.executable, "-c", code, cwd=data, LD_DEBUG="bindings").stderr
    # The standard library's own variables are meant to be one to a process.
    pairs = set(re.findall(r"binding file (\S+) \[0\] to (\S+) \[0\]: normal symbol `(?!_Z+N?K?St)", trace))
    ours = {pair for pair in pairs if pair[1].startswith((str(BUNDLE), str(PACKAGE / "lib")))}
    assert {"seqc-libsndfile.so.1", "seqc-libsentencepiece.so.0"} <= {Path(file).name for _, file in ours}
    assert not [pair for pair in ours if not pair[0].startswith(str(PACKAGE))]
    theirs = {pair for pair in pairs - ours if re.search("sndfile|sentencepiece", pair[1])}
    assert theirs
    assert not [pair for pair in theirs if pair[0].startswith(str(PACKAGE))]


@pytest.mark.parametrize("library", ["libtwice.so", "libtwice.a"])
def test_it_makes_libraries(tmp_path, library):
    (tmp_path / "twice.seq").write_text("model Twice(x: series[1]) -> y: series[1] along x = 2 * x\n")
    (tmp_path / "main.c").write_text(
        '#include "libtwice.h"\nstatic _Alignas(64) char state[TWICE_STATE_SIZE];\n'
        "int main(void) { float x = 21; twice_reset(state); twice_step(state, &x, &x); return (int)x; }\n"
    )
    kind = "shared" if library.endswith(".so") else "static"
    run("seqc", "build", "twice.seq", "--emit", kind, "-o", library, cwd=tmp_path)
    run("cc", "main.c", library, "-lm", cwd=tmp_path)
    run("./a.out", status=42, cwd=tmp_path, LD_LIBRARY_PATH=".")


def test_a_build_names_all_the_packages_that_it_lacks(tmp_path):
    done = run(
        "cmake", "-S", SOURCE, "-B", tmp_path, "-DSKBUILD=2", status=1, PKG_CONFIG_LIBDIR=str(tmp_path)
    )
    missing = "libjansson-dev libutf8proc-dev zlib1g-dev libsndfile1-dev libsoxr-dev libsentencepiece-dev"
    assert f"apt-get install {missing}\n" in done.stderr


def test_an_editable_install_is_refused_with_another_way(tmp_path):
    code = f"import scikit_build_core.build as backend; backend.build_editable({str(tmp_path)!r})"
    assert "PYTHONPATH=$PWD/build/python" in run(sys.executable, "-c", code, status=7, cwd=SOURCE).stdout
