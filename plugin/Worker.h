// The Python side, as a child process. gaus_pass/tools/plugin_server.py describes the protocol.

#ifndef GAUS_PLUGIN_WORKER_H
#define GAUS_PLUGIN_WORKER_H

#include <string>
#include <vector>

namespace gaus {

/// One line of a reply: an attribute to set or remove, or a diagnostic.
struct Record {
  std::string kind, operation, name, text;
};

struct Reply {
  std::vector<Record> records;
  /// Why there is no complete reply. Empty on success.
  std::string failure;
};

/// Sends one request. The first call starts the process, which serves all threads in turn.
Reply askWorker(const std::vector<std::string> &request);

} // namespace gaus

#endif // GAUS_PLUGIN_WORKER_H
