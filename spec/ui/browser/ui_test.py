"""Tests the live UI and the report in a browser. Usage: ui_test.py SINTER"""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

SINTER = os.path.abspath(sys.argv.pop(1))
SHOP = Path(__file__).with_name("shop.lua")
OPTIONS = ["--workers", "2", "--memory", "64M"]


def start_browser():
    options = webdriver.ChromeOptions()
    options.add_argument("--headless")
    options.add_argument("--window-size=1280,1400")
    options.add_argument("--disable-dev-shm-usage")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)


class PageTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = start_browser()
        cls.addClassCleanup(cls.browser.quit)

    def setUp(self):
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.directory = Path(directory.name)

    def tearDown(self):
        self.assertEqual([], self.browser.get_log("browser"))
        self.browser.get("about:blank")

    def wait_until(self, condition, description):
        """Polls `condition`. Ignores stale elements, since a live page can redraw at any time."""
        ignored = [StaleElementReferenceException]
        WebDriverWait(self.browser, 60, 0.05, ignored).until(lambda _: condition(), description)

    def find_element(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def wait_for_text(self, selector, pattern):
        self.wait_until(
            lambda: re.search(pattern, self.find_element(selector).text, re.S), f"no {pattern}"
        )

    def click(self, text, within="main"):
        path = f"//{within}//*[self::a or self::button][starts-with(., '{text}')]"
        self.wait_until(
            lambda: self.browser.find_element(By.XPATH, path).click() or True, f"no {text}"
        )

    def open_report(self, *arguments):
        report = self.directory / "report.html"
        command = [SINTER, *OPTIONS, "--report", report, *arguments]
        subprocess.run(command, check=True, capture_output=True)
        self.browser.get(report.as_uri())

    def open_live(self, source):
        """Starts a script, which can wait for the test by reading a line."""
        command = [SINTER, *OPTIONS, "--ui", "-e", source]
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
        run = subprocess.Popen(command, cwd=self.directory, text=True, **pipes)
        self.addCleanup(run.communicate)
        self.addCleanup(run.terminate)
        self.browser.get(re.search(r"http://\S+", run.stderr.readline())[0])
        return run

    def resume_script(self, run):
        run.stdin.write("\n")
        run.stdin.flush()

    def check_shop_pages(self):
        self.wait_for_text("#jobs", r"Job 6 collect shop.lua:\d+ failed")
        self.wait_for_text(".tiles", r"2 \(1 lost\).*Spilled")

        self.click("Job 3")
        self.wait_for_text(".chip.cached", "customers")
        self.wait_for_text(".box.skipped", "range")
        self.wait_for_text(".shuffle.skipped", r"\d MB")
        self.click("Stage 5", "table")
        self.wait_for_text("#quantiles", r"Records read [^\n]*× median")
        self.click("Partition 3, attempt 1")
        self.wait_for_text("pre.notice", "the rates service timed out")
        self.wait_for_text("#tasks", r"Partition 3 failed 1 .*Partition 3 succeeded 2 ")

        self.click("Jobs")
        self.click("Job 6")
        self.wait_for_text(".box.failed", "</script><img src=x>")
        self.assertEqual([], self.browser.find_elements(By.TAG_NAME, "img"))

        self.click("Storage", "header")
        self.wait_for_text("#storage", r'partitionBy "customers".*MEMORY_ONLY')
        self.click("Advice", "header")
        self.wait_for_text("main", r"group-then-reduce.*orders:groupByKey\(8\)")
        self.wait_for_text("main", "skew")

    def test_report(self):
        self.open_report(SHOP)
        self.check_shop_pages()

    def test_live(self):
        run = self.open_live(f"io.read() dofile([[{SHOP}]]) io.read()")
        self.wait_for_text("main", "No job has run yet")
        self.resume_script(run)
        self.check_shop_pages()
        self.resume_script(run)
        self.wait_for_text(".connection", "ended")

    def test_running_job(self):
        self.open_live("""sc:range(1, 4, 1, 4):foreach(function(n)
          while n == 4 and not io.open("go") do os.execute("sleep 0.05") end
        end) io.read()""")
        self.wait_for_text("#jobs", "75%")
        (self.directory / "go").touch()
        self.wait_for_text("#jobs", "succeeded")

    def test_many_tasks(self):
        self.open_report("-e", "sc:range(1, 1e5, 1, 1e5):count()")
        self.click("Job 1")
        self.click("Stage 1", "table")
        self.click("Partition", "thead")
        self.click("Last")
        self.wait_for_text("#tasks", r"Partition 100,000 .*99,976–100,000 of 100,000")
        self.assertLess(len(self.browser.find_elements(By.CSS_SELECTOR, "*")), 1000)

    def test_timeline(self):
        self.open_report("-e", "sc:range(1, 2, 1, 2):foreach(function() os.execute('sleep 1') end)")
        self.click("Job 1")
        self.click("Stage 1", "table")
        self.wait_for_text("h1", "Stage 1")
        lane = ActionChains(self.browser)
        lane.move_to_element_with_offset(self.find_element(".zoomable canvas"), -50, -25)
        lane.click_and_hold().move_by_offset(100, 0).release().move_by_offset(-50, 0).perform()
        self.wait_for_text(".legend", "Zoom out")
        self.wait_for_text("#tooltip", r"Stage 1, partition \d.*on worker 1")
        ActionChains(self.browser).click().perform()
        self.wait_for_text("h1", r"Partition \d")


if __name__ == "__main__":
    unittest.main()
