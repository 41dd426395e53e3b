//! Exceptions from the library, and the handlers that could tell a parallel loop from the original.

use crate::{Show, check};

/// A program whose loop has this body, and whose `main` has these statements.
fn program(body: &str, main: &str) -> String {
    format!(
        "void f(std::vector<double> &v, std::vector<std::string> &s, int n) {{
            for (int i = 0; i < n; i++) {{ {body} }}
        }}
        int main(int argc, char **argv) {{
            std::vector<double> v(argc);
            std::vector<std::string> s(argc);
            {main}
        }}"
    )
}

const CATCHES: &str = "try { f(v, s, argc); } catch (...) { return 1; }";
const UNTESTED: &str = "Conditional; assumes DoesNotThrow; Unsafe";
const TESTED: &str = "Conditional; tests DoesNotThrow; Safe";
const PLAIN: &str = "Independent; Safe";

#[test]
fn without_a_handler_both_loops_end_the_program() {
    check(Show::Verdict, &program("A[i] = std::stod(s[i]);", "f(v, s, argc);"), PLAIN);
}

#[test]
fn a_handler_for_other_code_does_not_count() {
    let main = "int n = 1; try { n = std::stoi(s[0]); } catch (...) {} f(v, s, n);";
    check(Show::Verdict, &program("A[i] = std::stod(s[i]);", main), PLAIN);
}

#[test]
fn each_call_that_may_throw_to_a_handler_is_a_condition() {
    for body in [
        "A[i] = std::stod(s[i]);",
        "A[i] = s[i].substr(2).size();",
        "s[i].erase(s[i].find(','));",
        "s[i].insert(3, \"x\");",
        "s[i].replace(3, 1, \"x\");",
        "A[i] = s[i].compare(3, 1, \"x\");",
        "A[i] = std::string(s[i], 3).size();",
        "A[i] = v.at(KEY[i]);",
        "v.at(KEY[i]); A[i] = 1;",
        "(void)v.at(KEY[i]); A[i] = 1;",
        "s[i].resize(KEY[i]);",
        "size_t count = KEY[i] - 1; std::vector<char> own(count); A[i] = own.size();",
        "double *own = new double[KEY[i]]; A[i] = 1; delete[] own;",
        "std::vector<int> own(KEY[i]); A[i] = own.size();",
        "auto own = std::make_unique<int[]>(KEY[i]); A[i] = 1;",
        "std::vector<double> own(v.begin() + KEY[i], v.end()); A[i] = own.size();",
        "A[i] = std::string(s[i].c_str(), KEY[i]).size();",
    ] {
        check(Show::Verdict, &program(body, CATCHES), UNTESTED);
    }
}

#[test]
fn calls_that_cannot_throw_need_none() {
    for body in [
        "A[i] = s[i].substr(0, 2).size();",
        "if (s[i].size() > 2) A[i] = s[i].substr(2).size();",
        "s[i].append(\"x\");",
        "size_t count = s[i].size(); std::vector<char> own(count); A[i] = own.size();",
        "A[i] = s[i].compare(\"x\") + s[i].find(',');",
        "if (i < v.size()) A[i] = v.at(i);",
        "std::vector<int> own(i + 1); A[i] = own.at(i);",
    ] {
        check(Show::Verdict, &program(body, CATCHES), PLAIN);
    }
}

#[test]
fn an_index_whose_range_is_known_is_tested() {
    check(Show::Verdict, &program("A[i] = v.at(i + 1);", CATCHES), TESTED);
}

#[test]
fn a_test_that_must_fail_is_not_made() {
    check(Show::Verdict, &program("A[i] = v.at(i - 1);", CATCHES), UNTESTED);
}

#[test]
fn a_checked_index_leaves_a_maximum_its_form() {
    let text = "
        int f(std::vector<int> &v) {
            int best = 0;
            for (size_t i = 0; i < v.size(); i++)
                if (v.at(i) > best) best = v.at(i);
            return best;
        }";
    check(Show::Verdict, text, "Independent; Max into Variable best; Safe");
}

#[test]
fn callers_that_are_not_seen_may_catch() {
    let text = "
        double parse(const std::string &text) { return std::stod(text); }
        void f(std::vector<std::string> &s) {
            for (int i = 0; i < 99; i++) A[i] = parse(s[i]);
        }";
    check(Show::Verdict, text, UNTESTED);
}

#[test]
fn an_exception_that_the_iteration_catches_is_no_exit() {
    let caught = |class| {
        let body = format!("try {{ A[i] = std::stod(s[i]); }} catch ({class}) {{ A[i] = 0; }}");
        program(&body, CATCHES)
    };
    check(Show::Verdict, &caught("..."), PLAIN);
    check(Show::Verdict, &caught("const std::logic_error &"), PLAIN);
    check(Show::Verdict, &caught("const std::invalid_argument &"), "Unknown; Opaque");
}

#[test]
fn a_value_that_an_exception_leaves_unset_is_carried() {
    let text = "
        void f(std::vector<std::string> &s) {
            double last = 0;
            for (int i = 0; i < 99; i++) {
                try { last = std::stod(s[i]); } catch (...) {}
                A[i] = last;
            }
        }";
    check(Show::Verdict, text, "Dependent; Flow last -> last");
}

#[test]
fn a_container_may_run_a_default_initialiser_within_a_try() {
    let text = "
        std::vector<double> v;
        int fill() {
            for (int i = 0; i < 99; i++) A[i] = v.at(KEY[i]);
            return 1;
        }
        struct Filled { int done = fill(); };
        int main() {
            try { std::list<Filled> all(2); } catch (...) {}
        }";
    check(Show::Verdict, text, UNTESTED);
}
