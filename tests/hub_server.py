"""A Hugging Face Hub on 127.0.0.1, with as much of its protocol as the real clients use."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import yaml

TOKEN = "hf_right"
READ_TOKEN = "hf_read_only"

_API = r"/api/(?P<kind>model|dataset)s/(?P<name>[^/]+/[^/]+)"
_WEB = r"/(?:(?P<kind>dataset)s/)?(?P<name>[^/]+/[^/]+?)"
_ROUTES = {
    "create": ("POST", "/api/repos/create"),
    "validate": ("POST", "/api/validate-yaml"),
    "store": ("PUT", r"/store/(?P<oid>\w+)"),
    "info": ("GET", _API + "(?:/revision/(?P<revision>[^/]+))?"),
    "tree": ("GET", _API + "/tree/(?P<revision>[^/]+)/?(?P<folder>.*)"),
    "paths_info": ("POST", _API + "/paths-info/(?P<revision>[^/]+)"),
    "preupload": ("POST", _API + "/preupload/main"),
    "commit": ("POST", _API + "/commit/main"),
    "settings": ("PUT", _API + "/settings"),
    "batch": ("POST", _WEB + r"\.git/info/lfs/objects/batch"),
    "resolve": ("GET HEAD", _WEB + "/resolve/(?P<revision>[^/]+)/(?P<file>.+)"),
}


def sha256(content):
    return hashlib.sha256(content).hexdigest()


@dataclass
class Repo:
    private: bool
    commits: dict = field(default_factory=dict)

    @property
    def head(self):
        return next(reversed(self.commits))

    @property
    def files(self):
        return self.commits[self.head]

    def commit(self, files):
        self.commits[sha256(repr((id(self), len(self.commits))).encode())[:40]] = files
        return self


class Hub(ThreadingHTTPServer):
    """`drops(action)` says whether to hang up on a request. `stored` lists each large upload that arrived."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.objects, self.stored = {}, {}, []
        self.drops = lambda action: False
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def add(self, kind, name, files, private=False):
        self.repos[kind, name] = Repo(private).commit(files)


class Handler(BaseHTTPRequestHandler):
    def handle_request(self):
        url = urlsplit(self.path)
        self.query, self.body = parse_qs(url.query), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        for action, (methods, pattern) in _ROUTES.items():
            if self.command in methods and (match := re.fullmatch(pattern, unquote(url.path))):
                return None if self.server.drops(action) else self.dispatch(action, **match.groupdict())
        return self.refuse(404, "EntryNotFound")

    do_GET = do_HEAD = do_POST = do_PUT = handle_request

    def dispatch(self, action, kind=None, name=None, revision=None, **arguments):
        if action in ("create", "preupload", "commit", "settings", "batch") and self.token != TOKEN:
            return self.refuse(
                403 if self.token == READ_TOKEN else 401, None, "Invalid credentials in Authorization header"
            )
        if name:
            self.name, self.repo = name, self.server.repos.get((kind or "model", name))
            known = self.token in (TOKEN, READ_TOKEN)
            if self.token and not known:
                return self.refuse(401, None, "Invalid credentials in Authorization header")
            if not self.repo or (self.repo.private and not known):
                return self.refuse(404 if known else 401, "RepoNotFound")
            self.sha = self.repo.head if revision in (None, "main") else revision
            if self.sha not in self.repo.commits:
                return self.refuse(404, "RevisionNotFound")
            self.files = self.repo.commits[self.sha]
        return getattr(self, action)(**arguments)

    def reply(self, content, status=200, **headers):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for key, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(key.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def refuse(self, status, code, message="Refused"):
        self.reply({"error": message}, status, X_Error_Message=message, **{"X_Error_Code": code} if code else {})

    def log_message(self, *arguments):
        pass

    def create(self):
        request = json.loads(self.body)
        kind, name = request.get("type") or "model", f"{request['organization'] or 'me'}/{request['name']}"
        exists = (kind, name) in self.server.repos
        if not exists:
            private = request.get("private") or request.get("visibility") == "private"
            self.server.add(kind, name, {".gitattributes": b""}, private)
        self.reply({"url": f"{self.server.url}/{'datasets/' * (kind == 'dataset')}{name}"}, 409 if exists else 200)

    def validate(self):
        valid = isinstance(yaml.safe_load(json.loads(self.body)["content"].split("---\n")[1]), dict)
        self.reply({"errors": [], "warnings": []}, 200 if valid else 400)

    def settings(self):
        request = json.loads(self.body)
        self.repo.private = request.get("private") or request.get("visibility") == "private"
        self.reply({})

    def info(self):
        siblings = [{"rfilename": name} for name in self.files]
        self.reply({"id": self.name, "sha": self.sha, "private": self.repo.private, "siblings": siblings})

    def entries(self):
        for name, content in self.files.items():
            yield {"type": "file", "path": name, "size": len(content), "oid": sha256(content)[:40]}
        for folder in {name[: slash.start()] for name in self.files for slash in re.finditer("/", name)}:
            yield {"type": "directory", "path": folder, "size": 0, "oid": "0" * 40}

    def tree(self, folder):
        deep = self.query.get("recursive", [""])[0].lower() == "true"
        pattern = re.escape(f"{folder}/".lstrip("/")) + (".+" if deep else "[^/]+")
        found = [entry for entry in self.entries() if re.fullmatch(pattern, entry["path"])]
        self.reply(found) if found or not folder else self.refuse(404, "EntryNotFound")

    def paths_info(self):
        self.reply([entry for entry in self.entries() if entry["path"] in parse_qs(self.body.decode())["paths"]])

    def resolve(self, file):
        if file not in self.files:
            return self.refuse(404, "EntryNotFound")
        content = self.files[file]
        headers = {"ETag": f'"{sha256(content)}"', "X_Repo_Commit": self.sha, "Accept_Ranges": "bytes"}
        if not (span := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))):
            return self.reply(content, **headers)
        part = content[int(span[1]) : int(span[2]) + 1 if span[2] else None]
        return self.reply(
            part, 206, Content_Range=f"bytes {span[1]}-{int(span[1]) + len(part) - 1}/{len(content)}", **headers
        )

    def preupload(self):
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        modes = {path: "lfs" if path.endswith((".parquet", ".safetensors")) else "regular" for path in paths}
        self.reply(
            {"files": [{"path": path, "uploadMode": mode, "shouldIgnore": False} for path, mode in modes.items()]}
        )

    def batch(self):
        objects = json.loads(self.body)["objects"]
        for each in objects:
            if each["oid"] not in self.server.objects:
                each["actions"] = {"upload": {"href": f"{self.server.url}/store/{each['oid']}"}}
        self.reply({"objects": objects})

    def store(self, oid):
        self.server.objects[oid] = self.body
        self.server.stored.append(oid)
        self.reply({})

    def commit(self):
        files = dict(self.files)
        for line in map(json.loads, self.body.splitlines()):
            key, value = line["key"], line["value"]
            if key == "deletedFile":
                del files[value["path"]]
            elif key != "header":
                files[value["path"]] = (
                    base64.b64decode(value["content"]) if key == "file" else self.server.objects[value["oid"]]
                )
        sha = self.repo.commit(files).head
        self.reply({"commitOid": sha, "commitUrl": f"{self.server.url}/{self.name}/commit/{sha}"})
