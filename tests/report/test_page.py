import html
import re
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from auditor.report.html import notebook_html, to_html
from auditor.report.repeat import invocation
from auditor.report.sections.findings import LISTED


@pytest.mark.parametrize("render", [to_html, notebook_html])
def test_rare_values_and_groups_are_masked_and_their_findings_stay(make, render):
    common = render(make.everything("Xyzzy", member="Plugh"))
    assert "Xyzzy" in common
    assert "Plugh" in common
    page = render(make.everything("Xyzzy", member="Plugh", members=9, rare_values=("Xyzzy",)))
    assert "Xyzzy" not in page
    assert "Plugh" not in page
    assert "sex = [rare group 1]" in page
    assert "a rule on job, withheld" in page
    assert "job is [rare value 1]" in render(make.everything(rare_values=("nurse",)))


def test_a_rare_value_in_a_setting_is_masked_too(make):
    audit = make.everything("Xyzzy", member="Plugh", members=9, rare_values=("Xyzzy",))
    audit.settings.update(proxy=["job = xyzzy -> sex = plugh"], proxy_group="sex=plugh")
    assert not re.search("xyzzy|plugh", to_html(audit), re.I)


def test_a_group_of_ten_rows_is_named(make):
    assert "sex = Plugh" in notebook_html(make.everything(member="Plugh", members=10))


def test_pages_made_in_several_threads_are_equal(make):
    audit = make.everything("東京", "東京")
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(to_html, [audit] * 8)) == {to_html(audit)}


def test_ids_are_unique_and_every_reference_resolves(make):
    page = to_html(make.everything())
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:href="|url\()#([^")]+)', page)) <= set(ids)
    assert page.count("<style") == 1
    assert "http" not in page.replace("http-equiv", "")


def test_the_notebook_view_brings_no_style_sheet_or_script(make):
    view = notebook_html(make.everything("<style>", "<script>"))
    assert not re.search("<(style|script|link)| id=", view)
    assert "&lt;style&gt;" in view


@pytest.mark.slow
def test_500_findings_on_300_columns_stay_under_3_mb(make):
    page = to_html(make.crowded(LISTED + 20))
    assert len(page.encode()) < 3_000_000
    assert page.count('id="finding-') == 500
    assert "The leading 500 of 520 findings are listed" in page
    assert "Distributions are drawn for the first 100" in page
    assert "the CSV (--csv FILE) has the whole rule" in page


def test_the_command_repeats_the_settings_that_were_changed(make):
    settings = {"protected": ["sex", "home town"], "min_recall": 0.2, "leakage": False, "paper": True}
    words = shlex.split(invocation(make.record(settings=settings)))
    assert words == [
        *("auditor", "audit", "people.csv", "--protected", "sex", "--protected", "home town"),
        *("--min-recall", "0.2", "--paper", "--no-leakage"),
    ]
    frame = make.record(source={"name": None, "sha256": None}, command="discover")
    assert invocation(frame) == "auditor.discover(frame, protected=['sex'])"


def stated_command(make, names, file="people.csv"):
    page = to_html(make.record(settings={"protected": names}, source={"name": file, "sha256": None}))
    return html.unescape(re.search("To repeat it</dt><dd><code>(.*?)</code>", page)[1])


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_the_shell_reads_names_with_control_characters_back_from_the_page(make):
    names = ["home\ntown", "a\t1", "\x1b[31m it's \\n $HOME", "Zoë\u202e\x85", "plain \\x1b"]
    command = stated_command(make, names, "new\rline.csv")
    printed = subprocess.check_output(["bash", "-c", rf"printf '%s\0' {command}"])
    words = printed.decode().split("\0")
    assert (words[2], words[4::2]) == ("new\rline.csv", names)


def test_a_name_that_no_command_line_can_hold_is_repeated_in_python(make):
    assert stated_command(make, ["a\0b"]) == r"auditor.audit('people.csv', protected=['a\x00b'])"


def test_paper_carries_the_kind_of_audit_on_every_page(make):
    assert '@bottom-left { content: "Training audit"; }' in to_html(make.everything())
