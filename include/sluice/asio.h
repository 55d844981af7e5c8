#pragma once

/// Non-blocking runs, and ops that are coroutines, for programs that use Asio. This is the only
/// header of Sluice that includes another library's, so <sluice/sluice.h> leaves it out.
///
/// It works with Boost.Asio, 1.78 or later, or with standalone Asio, 1.22 or later. It uses the one
/// that was included before it, or else the one that is installed. If that leaves both, it uses
/// standalone Asio, unless SLUICE_BOOST_ASIO is defined.

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <utility>
#include <vector>

// Every header of an Asio defines its DECL macro. Older versions have no cancellation_signal.hpp.
#if defined(SLUICE_BOOST_ASIO) || !__has_include(<asio/cancellation_signal.hpp>) || \
    (defined(BOOST_ASIO_DECL) && !defined(ASIO_DECL) && \
     __has_include(<boost/asio/cancellation_signal.hpp>))
#define SLUICE_ASIO_NAMESPACE with_boost_asio
#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
namespace sluice {
namespace asio = boost::asio;
}
#else
#define SLUICE_ASIO_NAMESPACE with_standalone_asio
#include <asio/any_io_executor.hpp>
#include <asio/associated_cancellation_slot.hpp>
#include <asio/bind_cancellation_slot.hpp>
#include <asio/cancellation_signal.hpp>
#include <asio/co_spawn.hpp>
#include <asio/executor_work_guard.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <asio/strand.hpp>
#endif

#include <sluice/async.h>

namespace sluice {

// Each Asio has its own namespace here, so that the files of one program may use different ones.
namespace detail {
inline namespace SLUICE_ASIO_NAMESPACE {

/// Drives a ResumableRun on a strand. While the run has nothing to compute, this waits on a timer
/// that is set for the run's deadline. To wake the run sooner, the timer is cancelled.
template <class Handler>
class AsyncRun : public std::enable_shared_from_this<AsyncRun<Handler>> {
 public:
  AsyncRun(const asio::any_io_executor& executor, Handler handler)
      : handler_(std::move(handler)),
        handler_work_(asio::get_associated_executor(handler_, executor)),
        alarm_(std::make_shared<asio::steady_timer>(asio::make_strand(executor))) {}

  void start(const PreparedRun& prepared, std::vector<Tensor> feeds, RunOptions options) {
    run_.emplace(prepared, std::move(feeds), std::move(options), [alarm = alarm_] {
      asio::post(alarm->get_executor(), [alarm] { alarm->cancel(); });
    });
    if (auto slot = asio::get_associated_cancellation_slot(handler_); slot.is_connected()) {
      // Total cancellation promises no side effects, but the run may have written variables.
      slot.assign([stop = run_->stop_source()](asio::cancellation_type type) mutable {
        using enum asio::cancellation_type;
        if ((type & (terminal | partial)) != none) stop.request_stop();
      });
    }
    asio::post(alarm_->get_executor(), [self = this->shared_from_this()] { self->resume(); });
  }

 private:
  void resume() {
    std::optional<std::vector<Tensor>> results;
    try {
      results = run_->resume();
    } catch (...) {
      return complete(std::current_exception(), {});
    }
    if (results) return complete(nullptr, std::move(*results));
    alarm_->expires_at(run_->deadline());
    alarm_->async_wait([self = this->shared_from_this()](const auto& /*why*/) { self->resume(); });
  }

  void complete(std::exception_ptr failure, std::vector<Tensor> results) {
    run_.reset();
    auto call = [handler = std::move(handler_), failure = std::move(failure),
                 results = std::move(results)]() mutable {
      asio::get_associated_cancellation_slot(handler).clear();
      std::move(handler)(std::move(failure), std::move(results));
    };
    asio::post(handler_work_.get_executor(), std::move(call));
  }

  Handler handler_;
  asio::executor_work_guard<asio::associated_executor_t<Handler, asio::any_io_executor>>
      handler_work_;
  std::shared_ptr<asio::steady_timer> alarm_;
  std::optional<ResumableRun> run_;
};

}  // namespace SLUICE_ASIO_NAMESPACE
}  // namespace detail

/// Starts a run and returns at once. `token` is any completion token, such as a callback,
/// asio::use_future or asio::use_awaitable. The signature is (std::exception_ptr,
/// std::vector<Tensor>): the Error that prepared(feeds, options) would throw, or else its results.
///
/// Kernels run on `executor`, and on the extra threads that ExecutorOptions allows, so pass a
/// thread pool if they must not delay other I/O. While it only waits for asynchronous ops, the run
/// holds no thread. Terminal or partial cancellation stops it, as `options.stop` does. The objects
/// that `options` points to, and any memory that the feeds borrow, must outlive the run.
template <class Token>
auto async_run(const asio::any_io_executor& executor, PreparedRun prepared,
               std::vector<Tensor> feeds, RunOptions options, Token&& token) {
  const auto initiate = [executor]<class Handler>(Handler handler, const PreparedRun& planned,
                                                  std::vector<Tensor> fed, RunOptions how) {
    std::make_shared<detail::AsyncRun<Handler>>(executor, std::move(handler))
        ->start(planned, std::move(fed), std::move(how));
  };
  return asio::async_initiate<Token, void(std::exception_ptr, std::vector<Tensor>)>(
      initiate, token, std::move(prepared), std::move(feeds), std::move(options));
}

#if defined(ASIO_HAS_CO_AWAIT) || defined(BOOST_ASIO_HAS_CO_AWAIT)

namespace detail {
inline namespace SLUICE_ASIO_NAMESPACE {

/// One firing of a coroutine_kernel(). After start(), it is used only on its strand.
class CoroutineFiring : public std::enable_shared_from_this<CoroutineFiring> {
 public:
  CoroutineFiring(const asio::any_io_executor& executor, Completion done)
      : strand_(asio::make_strand(executor)), done_(std::move(done)) {}

  template <class F>
  void start(std::shared_ptr<const F> compute, std::vector<Tensor> inputs) {
    asio::post(strand_, [self = shared_from_this(), compute = std::move(compute),
                         inputs = std::move(inputs)]() mutable {
      auto call = [compute, inputs = std::move(inputs)]() mutable {
        return (*compute)(std::move(inputs));
      };
      auto answer = [self](const std::exception_ptr& failure, auto... outputs) {
        self->on_stop_.reset();
        if (failure) return self->done_.fail(failure);
        self->done_.succeed(std::move(outputs)...);
      };
      asio::co_spawn(self->strand_, std::move(call),
                     asio::bind_cancellation_slot(self->cancel_.slot(), std::move(answer)));
      self->cancel_on_stop();
    });
  }

 private:
  void cancel_on_stop() {
    on_stop_.emplace(done_.stop_token(), [strand = strand_, weak = weak_from_this()] {
      asio::post(strand, [weak] {
        const auto self = weak.lock();
        if (self && self->on_stop_) self->cancel_.emit(asio::cancellation_type::terminal);
      });
    });
  }

  asio::any_io_executor strand_;
  Completion done_;
  asio::cancellation_signal cancel_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
};

}  // namespace SLUICE_ASIO_NAMESPACE
}  // namespace detail

/// Makes an asynchronous_kernel() from a coroutine. `compute` takes the inputs, as a
/// std::vector<Tensor> by value, and returns an asio::awaitable of a Tensor, of a vector of them,
/// or of void. Each firing has its own strand of `executor`, and is cancelled if its run ends
/// first.
template <class F>
Kernel coroutine_kernel(const asio::any_io_executor& executor, F compute) {
  return asynchronous_kernel([executor, shared = std::make_shared<const F>(std::move(compute))](
                                 std::vector<Tensor> inputs, const Completion& done) {
    std::make_shared<detail::CoroutineFiring>(executor, done)->start(shared, std::move(inputs));
  });
}

#endif

}  // namespace sluice

#undef SLUICE_ASIO_NAMESPACE
