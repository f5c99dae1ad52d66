//! The names that the first release took. These lists never grow: any later built-in gives way to a user's operation of
//! the same name, so that a program which chose that name keeps working.

use crate::engine::Reserved;

const OPERATIONS: &str = "\
    abs acos acosh add all any arange argmax argmin argsort asin asinh astype atan atan2 atanh avg_pool2d \
    bitwise_and bitwise_or bitwise_xor cbrt ceil clip concat conv2d copysign correlate cos cosh cumprod cumsum \
    divide dot einsum equal erf exp expm1 fast_gaus fast_tanh floor floor_divide fmod full fused gasu gatu gaus gelu \
    gelu_sigmoid gelu_tanh greater greater_equal histogram hypot idy index_add index_put invert isclose isfinite \
    isinf isnan layer_norm leaky_relu left_shift less less_equal ln log log10 log1p log2 log_softmax logaddexp \
    logsumexp matmul max max_pool2d maximum mean median min minimum multiply negative nonzero normal not_equal outer \
    pad pow prod quad quantile relu remainder repeat resize right_shift roll round searchsorted searchsorted_right \
    select selu sig sigmoid sign silu sin sinh softmax softplus softsign sort sqrt square std subtract sum take \
    take_along_axis tally tan tanh tile top_k tril triu trunc uniform var vector_norm where";

/// Users could name an operation so, but formulas called the built-in function.
const FUNCTIONS: &str = "\
    allclose bincount broadcast_to diagonal expand_dims eye flip full_like linspace matrix_transpose norm ones \
    ones_like permute_dims reshape sliding_window_view split squeeze stack stop_gradient zeros zeros_like";

pub(super) fn of(name: &str) -> Reserved {
    let has = |list: &str| list.split(' ').any(|reserved| reserved == name);
    match has(OPERATIONS) {
        true => Reserved::Everywhere,
        false if has(FUNCTIONS) => Reserved::InFormulas,
        false => Reserved::Nowhere,
    }
}
