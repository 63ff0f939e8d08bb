"""One sample roster of each kind, and submissions whose marks are known."""

import csv
import io

from autograder.model.submission import Submission
from autograder.platforms.rosters import platform_csv

PLAIN = """\
id,name,submitted,due,override,comment
00123,"Sample, Zoë",2027-03-01 10:00,,92.5,"Two
lines; and ""quotes\"\""
123,Sample Ñ,,2027-03-08,0,
"""
CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Quiz (11),Homework 1 (5512),Current Score
,,,,,,Manual Posting,
    Points Possible,,,,,5.00,"1,000.00",(read only)
"Sample, Zoë",4821,0077,zoe,A,4.00,,80
"Sample, Two",4822,0078,two,A,3.00,EX,60
"Student, Test",4999,,f00d,A,,,
"""
MOODLE = """\
Identifier,Full name,Email address,Status,Grade,Maximum Grade,Grade can be changed,\
Last modified (submission),Last modified (grade),Feedback comments
Participant 731,Sample Zoë,zoe@example.org,Submitted for grading - Extension granted until: \
8 March 2027 5:00 PM,,20.00,Yes,"Tuesday, 2 March 2027, 12:05 AM",-,
Participant 732,Sample Two,two@example.org,No submission,12.50,20.00,No,-,-,Kept
"""
BLACKBOARD = """\
Last Name,First Name,Username,Student ID,Last Access,Availability,\
Total [Total Pts: up to 20 Score] |70,Homework 1 [Total Pts: 20 Score] |5512
Sample,Zoë,zoe_s,0077,,Yes,,Needs Grading
Sample,Two,two,0078,,Yes,11.00,11.00
Sample,Gone,gone,0079,,No,,
"""
BRIGHTSPACE = """\
OrgDefinedId,Username,Last Name,First Name,\
Homework 1 Points Grade <Numeric MaxPoints:20 Weight:5>,End-of-Line Indicator
#0077,#zoe,Sample,Zoë,,#
#0078,#two,Sample,Two,11,#
"""


def work(id_, outcome=100, name="", **fields):
    """A submission that the `scored` fixture gives this mark, status or result."""
    return Submission(id_, lambda: outcome, name, **fields)


def upload(run):
    """The rows of the file that goes back to the platform, after a run of `scored`."""
    text = platform_csv(run.results, run.results.upload).decode("utf-8-sig")
    return list(csv.reader(io.StringIO(text)))
