//! Vectors, interchange, tiling, time tiling and offloading.

use crate::{Show, check};

#[test]
fn a_far_dependence_limits_the_lanes() {
    let text = "void f(int n) { for (int i = 0; i < n; i++) A[i + 4] = A[i]; }";
    check(Show::Simd, text, "safelen 4; Safe");
}

#[test]
fn a_near_dependence_leaves_none() {
    let text = "void f(int n) { for (int i = 0; i < n; i++) A[i + 1] = A[i]; }";
    check(Show::Simd, text, "Flow A[i + 1] -> A[i] by 1");
}

#[test]
fn a_dependence_in_one_direction_allows_interchange() {
    let text = "
        void f(int n) {
            for (int i = 1; i < n; i++) for (int j = 1; j < n; j++) M[i][j] = M[i - 1][j];
        }";
    check(Show::Interchange, text, "2 loops; Safe");
}

#[test]
fn one_that_goes_forwards_and_back_does_not() {
    let text = "
        void f(int n) {
            for (int i = 1; i < n; i++) for (int j = 1; j < n; j++) M[i][j] = M[i - 1][j + 1];
        }";
    check(Show::Interchange, text, "Reversed");
}

#[test]
fn interchange_regroups_a_sum() {
    let text = "
        double f(int n) {
            double s = 0;
            for (int i = 1; i < n; i++) for (int j = 1; j < n; j++) s += M[j][i];
            return s;
        }";
    check(Show::Interchange, text, "2 loops; Sum into Variable s; Rounding");
}

#[test]
fn an_accumulator_moves_into_its_cell() {
    let text = "
        void f(int n) {
            for (int i = 0; i < n; i++) {
                double s = 0;
                for (int j = 0; j < n; j++) s += M[j][i];
                A[i] = s;
            }
        }";
    check(Show::Interchange, text, "2 loops; accumulator; Safe");
}

#[test]
fn a_triangle_can_be_interchanged() {
    let text = "
        void f(int n) {
            for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) M[j][i] = 0;
        }";
    check(Show::Interchange, text, "2 loops; Below; Safe");
}

#[test]
fn a_triangle_cannot_be_tiled() {
    let text = "
        void f(int n) {
            for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) M[j][i] = 0;
        }";
    check(Show::Tile, text, "MovingRange");
}

#[test]
fn three_loops_are_tiled_together() {
    let text = "
        void f(int n) {
            for (int i = 1; i < n; i++)
                for (int j = 1; j < n; j++)
                    for (int k = 0; k < n; k++) M[i][j] += N[i][k] * N[k][j];
        }";
    check(Show::Tile, text, "3 loops; Safe");
}

#[test]
fn the_skew_is_the_reach_of_the_stencil() {
    let text = "
        void f(int n) {
            for (int t = 0; t < 9; t++) {
                for (int i = 1; i < n; i++)
                    for (int j = 1; j < n; j++)
                        N[i][j] = M[i - 1][j] + M[i + 1][j] + M[i][j + 2];
                for (int i = 1; i < n; i++) for (int j = 1; j < n; j++) M[i][j] = N[i][j];
            }
        }";
    check(Show::TimeTile, text, "skew [1, 2]; Safe");
}

#[test]
fn a_swap_of_buffers_is_followed() {
    let text = "
        void f(int n) {
            double (*a)[99] = M, (*b)[99] = N;
            for (int t = 0; t < 9; t++) {
                for (int i = 1; i < n; i++)
                    for (int j = 1; j < n; j++) b[i][j] = a[i - 1][j] + a[i][j + 1];
                double (*c)[99] = a;
                a = b;
                b = c;
            }
        }";
    check(Show::TimeTile, text, "skew [1, 1]; swaps a b; Safe");
}

#[test]
fn a_boundary_that_wraps_round_has_no_skew() {
    let text = "
        void f(int n) {
            for (int t = 0; t < 9; t++) {
                for (int i = 1; i < n; i++) for (int j = 1; j < n; j++) N[i][j] = M[n - i][j];
                for (int i = 1; i < n; i++) for (int j = 1; j < n; j++) M[i][j] = N[i][j];
            }
        }";
    check(Show::TimeTile, text, "BeyondSkew");
}

#[test]
fn a_device_gets_the_ranges_that_are_used() {
    let text = "
        void f(double *a, double *b, int n) {
            for (int i = 0; i < n; i++) a[i] = b[i + 1];
        }";
    check(Show::Offload, text, "to b[1:n]; from a[0:n]; tests Disjoint b a; Safe");
}

#[test]
fn data_stays_on_the_device_across_a_time_loop() {
    let text = "
        void f(int n) {
            for (int t = 0; t < 9; t++) for (int i = 0; i < n; i++) A[i] = A[i] * 2 + B[i];
        }";
    check(Show::Offload, text, "region; tofrom A; to B; Safe");
}

#[test]
fn no_exception_may_leave_a_region_of_device_data() {
    let text = "
        void f(int n, std::vector<int> &breaks) {
            try {
                for (int t = 0; t < 9; t++) {
                    int k = breaks.at(t);
                    for (int i = 0; i < n; i++) A[i] = A[i] * 2 + k;
                }
            } catch (...) {}
        }";
    check(Show::Offload, text, "Exit");
}

#[test]
fn the_host_must_leave_that_data_alone() {
    let text = "
        void f(int n) {
            for (int t = 0; t < 9; t++) {
                for (int i = 0; i < n; i++) A[i] = A[i] * 2;
                B[t] = A[0];
            }
        }";
    check(Show::Offload, text, "OnHostAndDevice");
}
