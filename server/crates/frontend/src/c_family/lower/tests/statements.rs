use looplens_source::Language::{C, Cpp};

use super::check;

#[test]
fn a_counter_leaves_the_test_and_the_latch() {
    check(
        C,
        "void f(int i, int k, int n, _Bool ok) { for (k = 0; i + 1 < n && ok; k++, i += 2) {} }",
        "loop 'L0 {
           setup {
             k = 0
           }
           counter i < n + -1, step 2
           if ok {
           } else {
             break 'L0
           }
           latch {
             k = k + 1
           }
         }",
    );
}

#[test]
fn the_last_statement_of_a_while_may_be_its_step() {
    check(
        C,
        "void f(int *a, int i) { while (0 < i) { a[i] = 0; i--; } }",
        "loop 'L0 {
           counter i > 0, step -1
           *(a + i) = 0
         }",
    );
}

#[test]
fn a_step_that_continue_can_skip_is_no_counter() {
    check(
        C,
        "void f(int i) { while (i < 9) { continue; i++; } }",
        "loop 'L0 {
           test {
             if i < 9 {
             } else {
               break 'L0
             }
           }
           continue 'L0
           i = i + 1
         }",
    );
}

#[test]
fn a_switch_without_fallthrough_is_a_chain_of_tests() {
    check(
        C,
        "int f(int k) { switch (k) { default: return 0; case 1: return 5; } }",
        "let %0: i32
         %0 = k
         block 'L0 {
           if 0 || (%0 == 1) {
             return 5
             break 'L0
           }
           return 0
         }",
    );
}

#[test]
fn a_jump_destroys_the_objects_that_it_leaves() {
    check(
        Cpp,
        "struct G { ~G(); };
         void f(bool c) { G g; if (c) return; }",
        "let g: whole
         if c {
           call G::~G(&g)
           return
         }
         call G::~G(&g)",
    );
}

#[test]
fn a_pragma_makes_a_loop_parallel() {
    check(
        C,
        "int s;
         void f(int i) {
         #pragma omp parallel for
         for (i = 0; i < 9; i++)
         #pragma omp atomic
         s += i;
         }",
        "parallel loop 'L0 {
           setup {
             i = 0
           }
           counter i < 9, step 1
           synchronized {
             s = s + i
           }
         }",
    );
}
