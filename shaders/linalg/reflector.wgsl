{#- Householder's reflection I - tau v v^H as LAPACK has it: v starts with 1, and the vector becomes a real `beta` and zeros. -#}
struct Reflector {
    beta: Real,
    // Zero if there is nothing to reflect.
    tau: Number,
    // What turns the vector's tail into that of v.
    scale: Number,
}

// The matrix has elements near 1, so a sum of squares under this is nothing beside them, and may have underflowed.
fn negligible() -> Real { return epsilon() * epsilon() * epsilon() * epsilon(); }

fn reflector_of(head: Number, tail_squares: Real) -> Reflector {
    if at_most(tail_squares + imaginary_of(head) * imaginary_of(head), negligible()) {
        return Reflector(real_of(head), Number(), Number());
    }
    let norm = root(squared(head) + tail_squares);
    let beta = select(-norm, norm, real_of(head) < Real(0));
    return Reflector(beta, over_real(number(beta) - head, beta), over(number(Real(1)), head - number(beta)));
}

// Blocked methods keep 1 / tau, and stand for the identity by a v of zeros.
fn inverse_tau_of(h: Reflector) -> Number {
    return select(over(number(Real(1)), h.tau), number(Real(1)), is_zero(h.tau));
}

fn first_of(h: Reflector) -> Number {
    return select(number(Real(1)), Number(), is_zero(h.tau));
}
