% Adds related tables to learn.lp. The rows of all tables are numbered in one series.
%
% More of the task:
%   link(Depth, From, To)          the path's step number Depth leads from one row to another
%   row(Depth, Row)                a row that lies so many steps from the main table
%   depth(Column, Depth)           a related table's column
%
% An answer set is then the clause
%   member(R0) :- link(1, R0, R1), ..., link(D, _, RD), conditions on those rows
% so that all conditions on one table are about one and the same row of it.

#defined cell/3.  #defined link/3.  #defined depth/2.

% The task has left out the values that too few members have.
viable(C, T) :- test(C, T), depth(C, _).

% The clause follows the path as far as its conditions need, and at least one step.
follows(1..D) :- uses(C), depth(C, D).
:- not follows(1).

% A row is out when each row that it leads to is, and so when it leads nowhere.
out(R) :- follows(D), row(D - 1, R), out(S) : link(D, R, S).
