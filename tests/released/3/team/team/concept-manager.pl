% A concept manager for net0 (first) and net1 (second).
% It sees the position only. The first clause that holds decides.

prefer(_, second).
