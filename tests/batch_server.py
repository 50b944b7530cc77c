"""A scripted server with OpenAI's Files and Batch endpoints."""

import json
import secrets

from aiohttp import web
from scripted import ScriptedServer


class BatchServer(ScriptedServer):
    """A job ends at its second status check. `failing_route` fails once, after it has done its work."""

    def __init__(self):
        super().__init__()
        self.files = {}
        self.jobs = {}
        self.models_by_job = []  # the model of each request
        self.failing_route = None
        self.final_status = "completed"
        self.max_results_per_job = None
        self.app.router.add_post("/v1/files", self.upload_file)
        self.app.router.add_get("/v1/files/{id}/content", self.download_file)
        self.app.router.add_delete("/v1/files/{id}", self.delete_file)
        self.app.router.add_post("/v1/batches", self.create_job)
        self.app.router.add_get("/v1/batches", self.list_jobs)
        self.app.router.add_get("/v1/batches/{id}", self.retrieve_job)

    def run_requests(self, requests_jsonl):
        """Return the results as JSON Lines, in reverse order, since real results are unordered."""
        results = []
        for request in map(json.loads, requests_jsonl.splitlines()[: self.max_results_per_job]):
            assert (request["method"], request["url"]) == ("POST", "/v1/chat/completions")
            response = self.build_response(request["body"])
            results.append(
                {
                    "id": secrets.token_hex(),
                    "custom_id": request["custom_id"],
                    "response": {"status_code": response.status, "body": response.body},
                }
            )
        return "".join(json.dumps(result) + "\n" for result in reversed(results))

    def build_route_response(self, route, body):
        if self.failing_route == route:
            self.failing_route = None
            return web.json_response({"error": {"message": "Scripted route failure."}}, status=400)
        return web.Response(text=body) if isinstance(body, str) else web.json_response(body)

    def store_file(self, text):
        file_id = f"file-{secrets.token_hex(4)}"
        self.files[file_id] = text
        return file_id

    async def upload_file(self, request):
        self.headers.append(request.headers)
        form = await request.post()
        return self.build_route_response("upload", {"id": self.store_file(form["file"].file.read().decode())})

    async def download_file(self, request):
        if request.match_info["id"] not in self.files:
            raise web.HTTPNotFound
        return self.build_route_response("download", self.files[request.match_info["id"]])

    async def delete_file(self, request):
        if self.files.pop(request.match_info["id"], None) is None:
            raise web.HTTPNotFound
        return self.build_route_response("delete", {"id": request.match_info["id"], "deleted": True})

    async def create_job(self, request):
        job = await request.json() | {"id": f"batch-{len(self.jobs)}", "status": "validating"}
        self.jobs[job["id"]] = job
        lines = self.files[job["input_file_id"]].splitlines()
        self.models_by_job.append([json.loads(line)["body"]["model"] for line in lines])
        return self.build_route_response("create", job)

    async def list_jobs(self, request):
        return self.build_route_response("list", {"data": list(self.jobs.values())})

    async def retrieve_job(self, request):
        job = self.jobs[request.match_info["id"]]
        if job["status"] == "in_progress":
            job["output_file_id"] = self.store_file(self.run_requests(self.files[job["input_file_id"]]))
            job["status"] = self.final_status
        elif job["status"] == "validating":
            job["status"] = "in_progress"
        return self.build_route_response("retrieve", job)
