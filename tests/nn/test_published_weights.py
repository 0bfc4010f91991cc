"""timm's published weights, served by a local mock of the model hub."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import timm
import torch
from huggingface_hub import constants
from safetensors.torch import save

from evbench.core.errors import UserError
from evbench.nn import published_weights
from evbench.nn.backbones import make_backbone
from tests.blobs import sets
from tests.stills import write_stills

NAME = "test_resnet.r160_in1k"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.request_paths.append(self.path)
            exists = server.has_weights and self.path == f"/timm/{NAME}/resolve/main/model.safetensors"
            self.send_response(200 if exists else 404)
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", hashlib.sha256(data).hexdigest())
            self.send_header("Content-Length", str(len(data)))
            if not exists:
                self.send_header("X-Error-Code", "EntryNotFound")
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(data)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.weights, server.request_paths, server.has_weights = (
            timm.create_model(NAME).state_dict(),
            [],
            True,
        )
        data = save(server.weights)
        endpoint = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        template = endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        published_weights._resolve_hub_file.cache_clear()
        yield server
        published_weights._resolve_hub_file.cache_clear()
        server.shutdown()


def test_five_folds_download_once_and_a_later_run_makes_no_request(hub, cli, tmp_path):
    flags = (*write_stills(tmp_path / "stills"), "--model", f"timm:{NAME}", *sets(epochs=1), "--json")
    result = cli("run", *flags, "--protocol", "subject-kfold").json
    assert len(result["training"]) == 5
    assert result["pretraining"] == f"ImageNet-1k ({NAME})"
    assert len(hub.request_paths) == 2  # HEAD and GET

    published_weights._resolve_hub_file.cache_clear()  # as in a new process
    backbone = make_backbone(NAME, 3)
    assert torch.equal(backbone.model.conv1[0].weight, hub.weights["conv1.0.weight"])
    assert len(hub.request_paths) == 2


def test_make_backbone_reports_why_a_download_failed(hub):
    hub.has_weights = False
    with pytest.raises(UserError, match=r"pretrained weights of test_resnet.*404.*Give a file"):
        make_backbone(NAME, 3)
