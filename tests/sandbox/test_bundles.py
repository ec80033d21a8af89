import io
import os
import random
import shutil
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from sandbox.bundles import bundle_digest, store_bundle
from sigmabench.errors import BadInput
from sigmabench.limits import Limits

FILES = {"main.py": b"STRATEGY = None\n", "model/wéights 1.bin": bytes(range(256)) * 9, "empty": b""}


def folder_of(path, files):
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content)
    return path


def zip_of(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def tar_of(path, files, others=()):
    with tarfile.open(path, "w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
        for name, kind in others:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, "main.py"
            archive.addfile(member)
    return path


@pytest.fixture
def store(tmp_path):
    return lambda path, **limits: store_bundle(path, tmp_path / "store", Limits(**limits))


@pytest.fixture
def refusal(store, tmp_path):
    def refuse(path, **limits):
        with pytest.raises(BadInput) as caught:
            store(path, **limits)
        assert not list((tmp_path / "store").iterdir())
        assert all(line.startswith(str(path)) for line in str(caught.value).splitlines())
        return str(caught.value)

    return refuse


def test_the_same_content_has_one_digest_however_it_is_packed(store, tmp_path):
    littered = FILES | {"__pycache__/main.pyc": b"1", ".git/HEAD": b"2", "model/._a": b"3", ".DS_Store": b"4"}
    folder = folder_of(tmp_path / "mine", littered)
    wrapped = {f"mine/{name}": content for name, content in FILES.items()}
    packed = [
        folder,
        zip_of(tmp_path / "A.ZIP", dict(reversed(littered.items()))),
        zip_of(tmp_path / "mac.zip", wrapped | {"__MACOSX/mine/._main.py": b"5"}),
        zip_of(tmp_path / "windows.zip", {name.replace("/", "\\"): data for name, data in wrapped.items()}),
        tar_of(tmp_path / "upload", FILES),
        *(tmp_path / shutil.make_archive(tmp_path / "made", kind, folder) for kind in ("zip", "gztar")),
    ]
    (digest,) = {store(path) for path in packed}
    stored = tmp_path / "store" / digest
    assert list(stored.parent.iterdir()) == [stored]
    assert {str(p.relative_to(stored)): p.read_bytes() for p in stored.rglob("*") if p.is_file()} == FILES
    assert bundle_digest(stored) == digest
    for changed in (FILES | {"empty": b" "}, FILES | {"other": b""}):
        assert store(zip_of(tmp_path / "other.zip", changed)) != digest


def test_a_damaged_copy_is_noticed_and_replaced(store, tmp_path):
    digest = store(source := folder_of(tmp_path / "mine", FILES))
    folder_of(stored := tmp_path / "store" / digest, {"__pycache__/main.pyc": b""})
    folder_of(abandoned := tmp_path / "store" / ".unfinished-x", FILES)
    assert bundle_digest(stored) != digest
    assert store(source) == bundle_digest(stored) == digest
    assert not abandoned.exists()


def test_writers_of_one_bundle_do_not_collide(store, tmp_path):
    with ThreadPoolExecutor(8) as pool:
        (digest,) = set(pool.map(store, [folder_of(tmp_path / "mine", FILES)] * 24))
    assert bundle_digest(tmp_path / "store" / digest) == digest


def test_a_home_inside_the_bundle_is_left_out(store, tmp_path):
    digest = store(folder := folder_of(tmp_path / "mine", FILES))
    folder_of(folder, {"home/sealed": b"1"})
    assert store_bundle(folder, folder / "home" / "bundles", Limits()) == digest


def test_every_problem_is_listed_with_its_path(refusal, tmp_path):
    names = ["../up", str(tmp_path / "absolute"), "a/../../b", "C:/x", "bell\a", "x" * 300, "d/" * 40 + "e"]
    others = [("soft", tarfile.SYMTYPE), ("hard", tarfile.LNKTYPE), ("pipe", tarfile.FIFOTYPE)]
    files = dict.fromkeys(["f", *names, "./f", "f/g"], b"")
    message = refusal(tar_of(tmp_path / "bad.tar.gz", files, others))
    for name in [*names, "./f", "f/g", "soft", "hard", "pipe"]:
        assert repr(name[:200]) in message
    assert "no main.py" in message
    assert not (tmp_path / "absolute").exists()


def test_links_and_pipes_are_refused_in_folders_and_zips(refusal, tmp_path):
    folder = folder_of(tmp_path / "mine", FILES)
    (folder / "link").symlink_to(tmp_path)
    os.mkfifo(folder / "pipe")
    assert refusal(folder).count("only plain files") == 2
    assert "a bundle is a folder" in refusal(folder / "pipe")
    link = zipfile.ZipInfo("link")
    link.external_attr = 0o120777 << 16
    assert "'link': only plain files" in refusal(zip_of(tmp_path / "a.zip", FILES | {link: b"main.py"}))


@pytest.mark.parametrize("pack", [folder_of, zip_of, tar_of])
def test_limits(refusal, store, tmp_path, pack):
    assert "more than 1 MB" in refusal(pack(tmp_path / "a", FILES | {"big": bytes(2**21)}), unpacked_mb=1)
    assert "more than 2 files" in refusal(pack(tmp_path / "b", FILES), bundle_files=2)
    assert "found 'Main.py'" in refusal(pack(tmp_path / "c", {"Main.py": b""}))
    if pack is not folder_of:
        noise = FILES | {"big": random.Random(0).randbytes(2**21)}
        assert "larger than 1 MB" in refusal(pack(tmp_path / "d", noise), bundle_mb=1)
    store(pack(tmp_path / "e", {"main.py": bytes(2**20)}), unpacked_mb=1, bundle_files=1)


def test_size_cannot_hide_in_headers_or_litter(refusal, tmp_path):
    assert "too large" in refusal(tar_of(tmp_path / "a", FILES | {"x" * 2**22: b""}))
    assert "unpacks to more" in refusal(
        tar_of(tmp_path / "b", {".git/a": bytes(2**25)} | FILES), unpacked_mb=1
    )


def test_what_is_no_bundle(refusal, tmp_path):
    assert "No such file" in refusal(tmp_path / "absent")
    assert "a bundle is a folder" in refusal(folder_of(tmp_path / "a", FILES) / "main.py")
    assert "no main.py" in refusal(zip_of(tmp_path / "empty.zip", {}))


@pytest.mark.parametrize("pack", [zip_of, tar_of])
def test_a_damaged_archive_is_bad_input_or_whole(store, tmp_path, pack):
    whole, rng, refused = pack(tmp_path / "a", FILES).read_bytes(), random.Random(1), 0
    for _ in range(200):
        damaged = bytearray(whole[: rng.choice([len(whole), len(whole), rng.randrange(1, len(whole))])])
        damaged[rng.randrange(len(damaged))] = rng.randrange(256)
        (tmp_path / "b").write_bytes(damaged)
        try:
            stored = tmp_path / "store" / store(tmp_path / "b")
        except BadInput:
            refused += 1
        else:
            assert (stored / "main.py").read_bytes() == FILES["main.py"]
    assert refused > 100
