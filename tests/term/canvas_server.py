"""A Canvas on the loopback address, written from its API documentation and its source.

It has one course. A second server stands for the file store, which must never see the token.
"""

import json
import re
import threading
from collections import defaultdict
from datetime import datetime
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count
from urllib.parse import parse_qs, urlencode, urlsplit

TOKEN = "7~sample-canvas-token"
COURSE, TEACHER, PAGE_SIZE = 12, 9, 2
API = f"/api/v1/courses/{COURSE}"
SUBMISSION = rf"{API}/assignments/(\d+)/submissions/(\d+)"


def _stored_score(assignment, mark):
    kind, is_all_or_nothing = assignment["grading_type"], mark in (0, assignment["points_possible"])
    return None if kind == "not_graded" or (kind == "pass_fail" and not is_all_or_nothing) else mark


class Canvas:
    def __init__(self):
        self.users, self.assignments, self.groups, self.files = {}, {}, {}, {}
        self.submissions = defaultdict(dict)  # by assignment and user
        self.inactive = set()  # users who are deactivated in the course
        self.now = "2027-03-20T00:00:00Z"
        self.late_percent_per_day = 0
        self.upload_ends_in = 303  # or 201; the documentation has both
        self.requests, self.faults, self._ids = [], [], count(5000)
        self._servers = [self._serve(self._answer), self._serve(self._answer_for_store)]
        self.site, self.store = (f"http://127.0.0.1:{s.server_port}" for s in self._servers)

    def close(self):
        for server in self._servers:
            server.shutdown()
            server.server_close()

    # What teachers and students do on the site.

    def enrol(self, id_, name, **more):
        self.users[id_] = {"id": id_, "name": name, "sis_user_id": None, "login_id": None} | more

    def assign(self, id_, name, points=100, due=None, **more):
        self.assignments[id_] = {
            "id": id_,
            "course_id": COURSE,
            "name": name,
            "points_possible": points,
            "grading_type": "points",
            "moderated_grading": False,
            "grades_published": False,
            "group_category_id": None,
            "grade_group_students_individually": False,
        } | more
        for user in self.users:
            self.submissions[id_][user] = {
                "id": next(self._ids),
                "user_id": user,
                "assignment_id": id_,
                **dict.fromkeys(["submitted_at", "excused", "late_policy_status", "entered_score"]),
                **dict.fromkeys(["attempt", "submission_type", "seconds_late_override"]),
                "cached_due_date": due,
                "group": {"id": None, "name": None},
                "submission_history": [],
                "submission_comments": [],
            }
        return f"{self.site}/courses/{COURSE}/assignments/{id_}"

    def submit(self, assignment, user, files, time, kind=None):
        """A link is the `kind` online_url, and its files are Canvas's screenshot."""
        kind = kind or ("online_upload" if files else "online_text_entry")
        number = (self.submissions[assignment][user]["attempt"] or 0) + 1
        attempt = {"submitted_at": time, "attempt": number, "submission_type": kind}
        if files:
            attempt["attachments"] = [self._file(name, data) for name, data in files.items()]
        group, members = self._group(assignment, user)
        for member in members:
            record = self.submissions[assignment][member]
            record.pop("attachments", None)
            record |= attempt | {"group": group, "late_policy_status": None}
            record["submission_history"].append(attempt)

    def set_status(self, assignment, user, status, days=0):
        record = self.submissions[assignment][user]
        record |= {"late_policy_status": status, "seconds_late_override": days * 86_400}

    def fail(self, method, pattern, status, body=b"", times=1):
        """The next requests like this get that reply. Status 0 drops the connection."""
        self.faults += [(method, pattern, status, body)] * times

    # What they see there.

    def score(self, assignment, user):
        return self._shown(self.submissions[assignment][user], [])["score"]

    def pages(self, assignment, user):
        comments = self.submissions[assignment][user]["submission_comments"]
        return [self.files[id_]["data"] for each in comments for id_ in each["file_ids"]]

    def attempts_with_feedback(self, assignment, user):
        """A comment with no attempt shows under the first."""
        comments = self.submissions[assignment][user]["submission_comments"]
        return [comment["attempt"] or 1 for comment in comments]

    @property
    def writes(self):
        return [request for request in self.requests if request[0] != "GET"]

    # The API.

    def _answer(self, method, path, query, headers, body):
        if not path.startswith("/api/"):
            file = re.fullmatch(r"/files/(\d+)/download", path)
            return 302, {"Location": f"{self.store}/blobs/{file[1]}?signature=s3cret"}, b""
        if headers["Authorization"] != f"Bearer {TOKEN}":
            refusal = {"errors": [{"message": "Invalid access token."}]}
            return 401, {"WWW-Authenticate": 'Bearer realm="canvas-lms"'}, refusal
        routes = {
            ("GET", f"{API}/assignments"): lambda: list(self.assignments.values()),
            ("GET", rf"{API}/assignments/(\d+)"): self.assignments.get,
            ("GET", rf"{API}/assignments/(\d+)/submissions"): lambda id_: [
                self._shown(record, query.get("include[]", []))
                for user, record in self.submissions[id_].items()
                if user not in self.inactive
            ],
            ("GET", f"{API}/groups"): lambda: [
                {"id": id_, "name": name, "group_category_id": 1}
                for id_, (name, _) in self.groups.items()
            ],
            ("GET", r"/api/v1/groups/(\d+)/users"): lambda id_: [
                self.users[user]
                for user in self.groups[id_][1]
                if user not in self.inactive or query.get("exclude_inactive") != ["true"]
            ],
            ("POST", f"{SUBMISSION}/comments/files"): lambda *_: self._begin_upload(body),
            ("GET", r"/api/v1/files/(\d+)/create_success"): self._finish_upload,
            ("PUT", SUBMISSION): lambda assignment, user: self._update(assignment, user, body),
        }
        for (verb, pattern), route in routes.items():
            if verb == method and (match := re.fullmatch(pattern, path)):
                reply = route(*map(int, match.groups()))
                if isinstance(reply, list):
                    return self._page(reply, path, query)
                if isinstance(reply, tuple):
                    return reply
                if reply:
                    return 200, {}, reply
        return 404, {}, {"errors": [{"message": "The specified resource does not exist."}]}

    def _page(self, items, path, query):
        number = int(query.get("page", [1])[0])
        links = {"current": number} | ({"next": number + 1} if items[number * PAGE_SIZE :] else {})
        header = ",".join(
            f'<{self.site}{path}?{urlencode(query | {"page": page}, doseq=True)}>; rel="{name}"'
            for name, page in links.items()
        )
        return 200, {"Link": header}, items[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]

    def _shown(self, record, include):
        times = record["submitted_at"], record["cached_due_date"]
        handed_in, due = (datetime.fromisoformat(t).timestamp() if all(times) else 0 for t in times)
        status, seconds = record["late_policy_status"], max(0, handed_in - due)
        if status == "late":
            seconds = record["seconds_late_override"] or 0
        late = not record["excused"] and (status == "late" if status else seconds > 0)
        score = record["entered_score"]
        if late and score is not None:
            maximum = self.assignments[record["assignment_id"]]["points_possible"]
            days = -(-seconds // 86_400)
            score = max(0, score - days * self.late_percent_per_day * maximum / 100)
        shown = record | {"late": late, "score": score, "user": self.users[record["user_id"]]}
        shown["seconds_late"] = seconds
        del shown["seconds_late_override"]
        optional = {"user", "group", "submission_history", "submission_comments"}
        return {key: value for key, value in shown.items() if key not in optional - {*include}}

    def _update(self, assignment, user, body):
        form, records = parse_qs(body.decode()), self.submissions[assignment]
        details, posted = self.assignments[assignment], form.get("submission[posted_grade]")
        if posted and details["moderated_grading"] and not details["grades_published"]:
            return 401, {}, {"status": "unauthorized"}
        alone = details["grade_group_students_individually"]
        for member in [user] if alone else self._group(assignment, user)[1]:
            record = records[member]
            if posted and (member == user or not record["excused"]):
                record["entered_score"] = _stored_score(details, float(posted[0]))
                record["excused"] = False
            if "submission[late_policy_status]" in form:
                record["late_policy_status"] = form["submission[late_policy_status]"][0]
        if "comment[text_comment]" in form:
            file_ids = [int(id_) for id_ in form.get("comment[file_ids][]", [])]
            assert all(self.files[id_]["available"] for id_ in file_ids)
            text, attempt = form["comment[text_comment]"][0], form.get("comment[attempt]", [0])[0]
            self.comment(assignment, user, TEACHER, text, file_ids, int(attempt))
        return self._shown(records[user], ["submission_comments"])

    def comment(self, assignment, user, author, text, file_ids=(), attempt=0):
        comment = {"id": next(self._ids), "author_id": author, "comment": text}
        comments = self.submissions[assignment][user]["submission_comments"]
        comment |= {"created_at": self.now, "attempt": attempt, "file_ids": list(file_ids)}
        comments.append(comment)

    def _group(self, assignment, user):
        for id_, (name, members) in self.groups.items():
            if self.assignments[assignment]["group_category_id"] and user in members:
                return {"id": id_, "name": name}, members
        return {"id": None, "name": None}, [user]

    def _file(self, name, data):
        id_, data = next(self._ids), data.encode() if isinstance(data, str) else data
        url = f"{self.site}/files/{id_}/download?download_frd=1&verifier=s3cret"
        record = {"id": id_, "display_name": name, "size": len(data), "url": url}
        self.files[id_] = {"record": record, "data": data, "available": False}
        return record

    def _begin_upload(self, body):
        id_ = self._file(parse_qs(body.decode())["name"][0], b"")["id"]
        return {"upload_url": f"{self.store}/upload", "upload_params": {"key": str(id_)}}

    def _finish_upload(self, id_):
        self.files[id_]["available"] = True
        return self.files[id_]["record"]

    def _answer_for_store(self, method, path, query, headers, body):
        if headers["Authorization"]:
            return 400, {}, b"Only one auth mechanism allowed"
        if method == "GET":
            return 200, {}, self.files[int(path.removeprefix("/blobs/"))]["data"]
        form = message_from_bytes(f"Content-Type: {headers['Content-Type']}\n\n".encode() + body)
        id_, data = (part.get_payload(decode=True) for part in form.get_payload())
        self.files[int(id_)]["data"] = data
        location = f"{self.site}/api/v1/files/{int(id_)}/create_success"
        return self.upload_ends_in, {"Location": location}, b""

    def _serve(self, answer):
        canvas = self

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                body = self.rfile.read(int(self.headers["Content-Length"] or 0))
                url = urlsplit(self.path)
                canvas.requests.append((self.command, url.path, self.headers["Authorization"]))
                for fault in canvas.faults:
                    if fault[0] == self.command and re.search(fault[1], self.path):
                        canvas.faults.remove(fault)
                        return self.reply(fault[2], {}, fault[3]) if fault[2] else None
                query = parse_qs(url.query)
                return self.reply(*answer(self.command, url.path, query, self.headers, body))

            def reply(self, status, headers, body):
                data = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                for name, value in (headers | {"Content-Length": len(data)}).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

            def log_message(self, *_):
                pass

            do_GET = do_POST = do_PUT = respond

        server = HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return server
