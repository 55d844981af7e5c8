/// What write_files() does with each kind of path, and what is said of a folder or an archive.

#include <chrono>
#include <future>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <sluice/model.h>
#include <sluice/registry.h>

#include "checks.h"
#include "scratch.h"

namespace sluice::testing {
namespace {

/// A file or a folder that is open for one test.
struct OpenPath {
  OpenPath(const std::filesystem::path& path, int flags) : number(open(path.c_str(), flags)) {}
  OpenPath(const OpenPath&) = delete;
  OpenPath& operator=(const OpenPath&) = delete;
  ~OpenPath() { ::close(number); }

  std::string name() const { return "/dev/fd/" + std::to_string(number); }
  int number;
};

/// Has the file "a", which holds "old".
struct WithOldFile : Scratch {
  WithOldFile() { write("a", "old"); }

  /// Holds if writing "a" and `other` can be stopped once it has begun, and leaves "a" as it was.
  Verdict stops_while_writing(const std::string& other) const {
    const std::string names_before = names();
    const std::vector<FileToWrite> files = {{path("a"), "new"},
                                            {path(other), std::string(1 << 20, 'x')}};
    std::stop_source stop;
    auto writing = std::async(std::launch::async, [&] { write_files(files, stop.get_token()); });
    while (writing.wait_for(std::chrono::milliseconds(50)) == std::future_status::timeout) {
      if (names() != names_before) stop.request_stop();
    }
    const Error failure = error_from([&] { writing.get(); });
    return failure.kind() == Error::Kind::stopped && read("a") == "old" && names() == names_before;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(destinations, WithOldFile)

BOOST_AUTO_TEST_CASE(an_open_descriptor_is_written_where_it_stands) {
  const OpenPath log(path("a"), O_WRONLY | O_APPEND);
  std::filesystem::create_symlink(log.name(), path("link"));
  write_files({{log.name(), ", new"}, {path("link"), ", newer"}});
  BOOST_TEST(read("a") == "old, new, newer");

  const OpenPath input(path("a"), O_RDONLY);
  BOOST_TEST(fails_with("not open for writing", [&] { write_files({{input.name(), "new"}}); }));
}

BOOST_AUTO_TEST_CASE(a_read_only_file_is_refused) {
  std::filesystem::permissions(path("a"), std::filesystem::perms::owner_read);
  BOOST_TEST(fails_with("read-only", [&] { write_files({{path("a"), "new"}}); }));
  BOOST_TEST(read("a") == "old");
}

BOOST_AUTO_TEST_CASE(a_dangling_link_is_kept_and_written_through) {
  std::filesystem::create_symlink("second", path("first"));
  std::filesystem::create_symlink("real", path("second"));
  BOOST_TEST(fails_with("named twice", [&] { check_writable({path("first"), path("real")}); }));
  write_files({{path("first"), "new"}});
  BOOST_TEST(std::filesystem::is_symlink(path("first")));
  BOOST_TEST(read("real") == "new");

  std::filesystem::create_symlink("cycle", path("cycle"));
  BOOST_TEST(fails_with("symbolic links", [&] { write_files({{path("cycle"), "new"}}); }));
}

BOOST_AUTO_TEST_CASE(paths_can_be_checked_without_leaving_a_trace) {
  check_writable({path("a"), path("b")});
  BOOST_TEST(names() == "a ");
  BOOST_TEST(read("a") == "old");
  BOOST_TEST(fails_with("does not exist", [&] { check_writable({path("no/b")}); }));
  BOOST_TEST(fails_with("Not a directory", [&] { check_writable({path("a/b")}); }));
  BOOST_TEST(fails_with("too long", [&] { check_writable({path(std::string(999, 'n'))}); }));
}

BOOST_AUTO_TEST_CASE(a_stop_ends_the_wait_for_a_pipe_to_be_opened_or_emptied) {
  BOOST_REQUIRE(mkfifo(path("pipe").c_str(), 0600) == 0);
  BOOST_TEST(stops_while_writing("pipe"));
  const OpenPath idle_reader(path("pipe"), O_RDONLY | O_NONBLOCK);
  BOOST_TEST(stops_while_writing("pipe"));
}

BOOST_AUTO_TEST_CASE(files_are_renamed_under_the_lock_of_their_folder_with_a_bounded_wait) {
  const OpenPath folder(path(), O_RDONLY);
  BOOST_REQUIRE(flock(folder.number, LOCK_SH) == 0);
  const std::string warnings = warnings_from([&] {
    write_files({{path("a"), "new"}, {path("b"), "new"}});
  });
  BOOST_TEST(warnings.find("going on without the lock") != std::string::npos);
  BOOST_TEST(read("a") == "new");
}

BOOST_AUTO_TEST_CASE(an_archive_is_named_for_what_it_is) {
  const std::string zeros(300, '\0');
  const std::string member = ("model/" + zeros).substr(0, 257);
  const std::vector<std::pair<std::string, std::string>> files = {
      {"a tar archive", member + "ustar  " + zeros},
      {"a tar archive", member + "ustar" + '\0' + "00" + zeros},
      {"bzip2", "BZh91AY&SY" + zeros},
      {"xz", "\3757zXZ" + zeros},
      {"zstd", "\x28\xb5\x2f\xfd" + zeros}};
  for (const auto& file : files) {
    BOOST_TEST(fails_with(file.first, [&] { decode_model(file.second, OpRegistry()); }));
  }
}

BOOST_AUTO_TEST_CASE(a_folder_that_is_no_saved_model_is_explained) {
  const auto load = [&] { load_model(path(), OpRegistry()); };
  BOOST_TEST(fails_with("a folder with no saved_model.pb", load));
  write("frozen.pb", "");
  BOOST_TEST(fails_with("such as '" + path("frozen.pb").string(), load));
  for (const std::string version : {"009", "10", "11"}) {
    std::filesystem::create_directory(path(version));
    if (version != "11") write(version + "/saved_model.pb", "");
  }
  BOOST_TEST(fails_with("the newest is '" + path("10").string(), load));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
