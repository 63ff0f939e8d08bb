"""How much one submission may hold. docs/submissions.md gives these to users."""

MB = 2**20

MAX_FILE = 2 * MB  # a module
MAX_READ = 64 * MB  # all the code together
MAX_BESIDE = 1000  # files that come along with the code; `files_mb` limits their size
MAX_ENTRIES = 10_000  # files and folders
MAX_DEPTH = 20
MAX_PLACES = 50  # files that hold one part
MAX_COPIES = 5  # of those, the ones that are graded

MAX_NOTEBOOK = 32 * MB  # with its outputs; formats/ipynb.py limits its cells
MAX_WRITTEN = 100  # files that its cells write

MAX_ARCHIVES = 20
MAX_ARCHIVE_DEPTH = 3
MAX_UNPACKED = 1024 * MB
MAX_MEMBERS = 100_000
MAX_INDEX = 16 * MB  # a zip's list of names, which is about that many members
