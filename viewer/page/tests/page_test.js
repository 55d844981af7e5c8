// Usage: node page_test.js SLUICE
//
// Drives the pages that the command writes, in headless Chromium. The suites share one browser.

import "./suites/runs.js";
import "./suites/class.js";
import "./suites/failures.js";
import "./suites/large.js";
import "./suites/lessons.js";
import "./suites/forms.js";
import "./suites/notebook.js";
