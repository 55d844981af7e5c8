#include <Eigen/Core>

#include <sluice/sluice.h>

/// Runs a SavedModel that gives tanh(x * w), and computes the same with Eigen.
float difference_from_eigen(const char* model_folder) {
  using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const auto as_matrix = [](const sluice::Tensor& tensor) {
    return Eigen::Map<const Matrix>(tensor.values<float>().data(), tensor.shape()[0],
                                    tensor.shape()[1]);
  };
  const sluice::Model model = sluice::load_model(model_folder, sluice::standard_ops());
  const sluice::Executor executor(model.graph());
  executor.state() = model.variables();

  const Matrix x = Matrix::Random(100, 2);
  const auto feed = sluice::Tensor::borrow<float>({100, 2}, std::span(x.data(), x.size()));
  const sluice::Tensor y = executor.run({{model.input("x"), feed}}, {model.output("y")})[0];
  const sluice::Tensor w = model.variables().get("w");
  const Matrix expected = x.lazyProduct(as_matrix(w)).array().tanh();
  return (as_matrix(y) - expected).cwiseAbs().maxCoeff();
}
